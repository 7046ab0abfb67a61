"""Whatever the design tools are given, a reader returns a value or raises DesignError."""

import json
from contextlib import suppress

from fuzzing import examples, files, mutated, spliced
from hypothesis import given

from char2 import bristol
from char2.agcode.codes import Code
from char2.agcode.curves import CURVES
from char2.agcode.maps import parse_map
from char2.agcode.reading import read_matrix, read_points
from char2.errors import DesignError
from char2.fields import FlatField
from char2.mask import gadget
from char2.mask.builtin import BUILTINS
from char2.notation import parse_binary, parse_over
from char2.sbox.table import read_sbox

TABLES = (
    "/* S */ static const uint8_t s[4] = {0x1, 3u, 0b010, 0,};",
    "# Title\r\n1;0\r\n3;2\r\n",
    r"\begin{pmatrix} 1 & 2 \\ 3 & 0 \end{pmatrix}",
    "c56b90ad3ef84712",
    '{"schema": 1, "table": [1, 0, 3, 2]}',
)
DOCUMENT = {
    "schema": 1,
    "table": [1, 0, 3, "2"],
    "output_bits": 2,
    "matrix": [[1, 2], [3, 4]],
    "field": "x^4 + x + 1",
    "curve": "reed-solomon",
    "points": [[0], [1], [2], [3]],
}
CIRCUIT = "3 5\n1 2\n1 1\n\n2 1 0 1 2 AND\n1 1 2 3 INV\n2 1 3 0 4 XOR\n"


@examples(120)
@given(files(*TABLES) | mutated(DOCUMENT).map(lambda document: json.dumps(document).encode()))
def test_tables(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    source, curve = str(tmp_path / "file"), CURVES["reed-solomon"]
    with suppress(DesignError):
        box, _ = read_sbox(source)
        assert len(box.values) == 1 << box.input_bits and not max(box.values) >> box.output_bits
    with suppress(DesignError):
        matrix, over = read_matrix(source, None, None)
        assert not int(matrix.max()) >> over.field.bits
    with suppress(DesignError):
        Code(curve, read_points(source, None, curve))


@examples(60)
@given(spliced(CIRCUIT))
def test_circuits(text):
    try:
        written = bristol.write(bristol.read(text, "file"))
    except DesignError:
        return
    assert bristol.write(bristol.read(written, "file")) == written


@examples(60)
@given(spliced(*(make(2) for make in BUILTINS.values())))
def test_gadgets(text):
    with suppress(DesignError):
        found = gadget.parse(text, "file")
        assert len(found.labels) == found.input_shares + found.randoms + len(found.gates)


@examples(60)
@given(spliced("x^6 + x + 1", "0x43", "x^2 + g^34 x + 3*x + g", "12x, y + 6x^2 + 1"))
def test_polynomials_and_maps(text):
    for read in parse_binary, lambda t: parse_over(FlatField(0x43), t), lambda t: parse_map(t, 2):
        with suppress(DesignError):
            read(text)
