import ctypes
import json
import operator
import random
import subprocess
from functools import reduce
from importlib import resources
from pathlib import Path

import pytest

from char2 import bristol, circuits
from char2.bitmatrix import Span
from char2.circuit import Circuit, Gate, Op
from char2.errors import DesignError
from char2.sbox import bilinear
from char2.sbox.boolean import moebius
from char2.sbox.decompose import Method, Options, decompose
from char2.sbox.products import basis, minimal_basis
from char2.sbox.table import SBox

SHIPPED = circuits.tables()
OTHERS = json.loads((Path(__file__).parent / "vectors" / "decomposed_sboxes.json").read_text())
BOXES = SHIPPED | {name: SBox(tuple(box["table"]), box["bits"]) for name, box in OTHERS.items()}
PRESENT = " ".join(map(hex, BOXES["present"].values))

# From Goudarzi and Rivain. Their Table 1 misprints 81 as 87.
THEOREM_2 = {4: 8, 5: 16, 6: 29, 7: 47, 8: 81, 9: 120, 10: 190}
TABLE_9 = {
    4: (8, 4, 2),
    5: (17, 9, 5),
    6: (31, 16, 9),
    7: (50, 25, 13),
    8: (77, 39, 20),
    9: (122, 62, 31),
    10: (190, 95, 48),
}
TABLE_7 = {f"serpent{box}": 6 if box < 6 else 7 for box in range(1, 8)} | {
    "sc2000_s5": 11,
    "sc2000_s6": 21,
    "khazad": 62,
    "clefia_s0": 62,
    "clefia_s1": 62,
}


def bristol_table(text):
    """Evaluate a file on every input, one bit at a time, with none of char2's code."""
    sizes, inputs, outputs, blank, *gates = (line.split() for line in text.splitlines())
    (gate_count, wire_count), input_bits, output_bits = map(int, sizes), inputs[1], outputs[1]
    input_bits, output_bits = int(input_bits), int(output_bits)
    assert (inputs[0], outputs[0], blank, len(gates)) == ("1", "1", [], gate_count)
    gates = [(kind, *map(int, fields)) for *fields, kind in gates]
    assert sorted(gate[-1] for gate in gates) == list(range(input_bits, wire_count))
    table = []
    for x in range(1 << input_bits):
        wires = {bit: x >> bit & 1 for bit in range(input_bits)}
        for gate in gates:
            match gate:
                case "XOR", 2, 1, a, b, result:
                    wires[result] = wires[a] ^ wires[b]
                case "AND", 2, 1, a, b, result:
                    wires[result] = wires[a] & wires[b]
                case "INV", 1, 1, a, result:
                    wires[result] = 1 - wires[a]
                case _:
                    pytest.fail(f"not a gate: {gate}")
        table.append(sum(wires[wire_count - output_bits + i] << i for i in range(output_bits)))
    return tuple(table)


def random_box(input_bits, output_bits):
    source = random.Random(input_bits * 100 + output_bits)
    return SBox(tuple(source.getrandbits(output_bits) for _ in range(1 << input_bits)), output_bits)


def random_permutation(bits):
    return SBox(tuple(random.Random(bits).sample(range(1 << bits), 1 << bits)), bits)


def assert_groups_are_adjacent_and_independent(found, parallel):
    circuit = found.circuit
    gates = enumerate(circuit.gates, circuit.input_bits)
    ands = [(wire, gate) for wire, gate in gates if gate.op is Op.AND]
    assert sum(found.groups) == len(ands)
    for size in found.groups:
        group, ands = ands[:size], ands[size:]
        start = group[0][0]
        assert size <= parallel
        assert [wire for wire, _ in group] == list(range(start, start + size))
        assert all(max(gate.inputs) < start for _, gate in group)


@pytest.mark.parametrize("bits", THEOREM_2)
def test_the_construction_meets_theorem_2(bits):
    box = random_permutation(bits)
    circuit = decompose(box, Options(Method.CONSTRUCTIVE)).circuit
    assert circuit.table() == box.values
    assert circuit.count(Op.AND) <= THEOREM_2[bits]


@pytest.mark.parametrize("parallel", [2, 4])
@pytest.mark.parametrize("bits", TABLE_9)
def test_the_generic_method_gives_table_9(bits, parallel):
    box = random_permutation(bits)
    found = decompose(box, Options(Method.GENERIC, parallel))
    assert found.circuit.table() == box.values
    assert found.circuit.count(Op.AND) == TABLE_9[bits][0]
    assert len(found.groups) <= TABLE_9[bits][parallel // 2]
    assert_groups_are_adjacent_and_independent(found, parallel)


@pytest.mark.parametrize("name", TABLE_7)
def test_the_defaults_match_or_beat_table_7(name):
    box = BOXES[name]
    circuit = decompose(box, Options()).circuit
    assert bristol_table(bristol.write(circuit)) == box.values
    assert circuit.count(Op.AND) <= min(TABLE_7[name], 61)


@pytest.mark.parametrize("parallel", [2, 4])
def test_the_improved_method_fills_its_groups(parallel):
    found = decompose(random_permutation(7), Options(parallel=parallel))
    assert_groups_are_adjacent_and_independent(found, parallel)
    assert sum(found.groups) <= 38
    assert len(found.groups) <= -(-sum(found.groups) // parallel) + 1


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_circuit_is_right_and_current(name):
    text = (resources.files(circuits) / f"{name}.bristol").read_text()
    assert bristol_table(text) == SHIPPED[name].values
    is_current = text == circuits.generate(SHIPPED[name])
    assert is_current, "run `python -m char2.circuits`"


def test_sharing_keeps_the_xors_of_an_8_bit_box_under_ten_per_and():
    circuit = bristol.read((resources.files(circuits) / "khazad.bristol").read_text(), "khazad")
    assert circuit.count(Op.XOR) < 10 * circuit.count(Op.AND)


@pytest.mark.parametrize("bits", [4, 7, 10])
def test_one_product_gives_two_terms_of_a_bilinear_form(bits):
    function = random.Random(bits).getrandbits(1 << bits)
    products = bilinear.decompose(function, bits)
    assert len(products) == (bilinear.rank(moebius(function, bits), bits) + 1) // 2
    minimal = Span(basis(bits, minimal_basis(bits)))
    assert all(factor in minimal for product in products for factor in product)
    assert function in Span(basis(bits, minimal_basis(bits) + products))


def mixed_outputs(x):
    """Bits 0 to 6: zero, one, an input, a product twice, its inverse, and a sum of inputs."""
    product = x & x >> 1 & 1
    bits = [0, 1, x >> 2 & 1, product, product, 1 - product, (x ^ x >> 3) & 1]
    return sum(bit << position for position, bit in enumerate(bits))


ODD_BOXES = {
    "zero": SBox((0,) * 16, 1),
    "constant": SBox((5,) * 32, 3),
    "identity": SBox(tuple(range(16)), 4),
    "mixed": SBox(tuple(map(mixed_outputs, range(16))), 7),
    "narrow": random_box(8, 1),
    "wide": random_box(4, 7),
    "7 to 3": random_box(7, 3),
}


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("name", ODD_BOXES)
def test_any_shape_of_box_decomposes(name, method):
    box = ODD_BOXES[name]
    found = decompose(box, Options(method, parallel=2))
    text = bristol.write(found.circuit)
    assert bristol_table(text) == bristol.read(text, name).table() == box.values
    assert_groups_are_adjacent_and_independent(found, 2)


@pytest.mark.parametrize(("name", "ands"), [("constant", 0), ("identity", 0), ("mixed", 1)])
def test_affine_and_repeated_outputs_take_no_ands(name, ands):
    assert decompose(ODD_BOXES[name], Options()).circuit.count(Op.AND) == ands


def test_the_seed_decides_the_circuit():
    first, again, other = (
        decompose(BOXES["sc2000_s6"], Options(Method.GENERIC, seed=seed)) for seed in (1, 1, 2)
    )
    assert first == again != other


def slices(values, bits):
    return [sum((v >> bit & 1) << lane for lane, v in enumerate(values)) for bit in range(bits)]


def compiled(source, *flags):
    library = source.with_suffix(".so")
    warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wmissing-prototypes", "-Werror"]
    command = ["cc", "-std=c11", "-O1", "-shared", "-fPIC", *warnings, *flags]
    subprocess.run([*command, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


@pytest.mark.parametrize("lanes", [8, 64])
@pytest.mark.parametrize("name", ["aes", "zero", "mixed"])
def test_plain_c_gives_the_table_in_place(char2, tmp_path, name, lanes):
    box = (BOXES | ODD_BOXES)[name]
    table = json.dumps({"table": box.values, "output_bits": box.output_bits})
    options = ["--method", "generic", "--name", "box", "--c", tmp_path / "box.c"]
    assert char2("sbox", "decompose", *options, stdin=table)[0] == 0
    library = compiled(tmp_path / "box.c", *(["-DCHAR2_SLICE=uint8_t"] if lanes == 8 else []))
    word = ctypes.c_uint8 if lanes == 8 else ctypes.c_uint64
    for start in range(0, len(box.values), lanes):
        inputs = [(start + lane) % len(box.values) for lane in range(lanes)]
        words = (word * 12)(*slices(inputs, box.input_bits))
        library.box_bitsliced(words, words)
        assert words[: box.output_bits] == slices([box.values[x] for x in inputs], box.output_bits)


@pytest.mark.parametrize(("name", "shares"), [("sc2000_s6", 3), ("mixed", 2), ("zero", 2)])
def test_masked_c_gives_shares_of_the_table(char2, tmp_path, name, shares):
    box = (BOXES | ODD_BOXES)[name]
    table = json.dumps({"table": box.values, "output_bits": box.output_bits})
    options = ["--method", "generic", "--parallel", 2, "--masked-c", tmp_path / "box.c"]
    assert char2("sbox", "decompose", *options, stdin=table)[0] == 0
    library = compiled(tmp_path / "box.c", f"-DCHAR2_SHARES={shares}")
    source = random.Random(0)

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
    def fill(_, destination, size):
        ctypes.memmove(destination, source.randbytes(size), size)

    inputs = [lane % len(box.values) for lane in range(64)]
    shared = []
    for word in slices(inputs, box.input_bits):
        masks = [source.getrandbits(64) for _ in range(shares - 1)]
        shared += [reduce(operator.xor, masks, word), *masks]
    y = (ctypes.c_uint64 * (shares * box.output_bits))()
    library.sbox_masked(y, (ctypes.c_uint64 * len(shared))(*shared), fill, None)
    recombined = [reduce(operator.xor, y[i : i + shares]) for i in range(0, len(y), shares)]
    assert recombined == slices([box.values[x] for x in inputs], box.output_bits)


def test_the_command_reports_the_circuit_that_it_writes(char2, char2_json, tmp_path):
    out = tmp_path / "present.txt"
    status, text, progress = char2("sbox", "decompose", PRESENT, "--parallel", 2, "--bristol", out)
    written = out.read_text()
    gates = {kind.lower(): written.count(kind) for kind in ("AND", "XOR", "INV")}
    assert status == 0
    assert bristol_table(written) == BOXES["present"].values
    assert "4 AND, {xor} XOR, {inv} INV".format(**gates) in text
    assert "passes with a refresh before each AND (4 in all)" in text
    assert progress.endswith("100%\n")
    report = char2_json("sbox", "decompose", PRESENT, "--parallel", 2)
    assert (report["gates"], report["groups"]) == (gates, [2, 2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["0 1 3 6 7 4 5 2"], "has 8 entries, but a decomposition needs 16 to 1024"),
        (["0 1 " * 1024], "has 2048 entries"),
        ([PRESENT + " 0x1"], "17 entries"),
        ([PRESENT.replace("0xc", "0x1c")], "0x1c"),
        ([PRESENT, "--parallel", "3"], "1, 2 or 4 ANDs, not 3"),
        ([PRESENT, "--name", "a */ b"], "C identifier"),
        ([PRESENT, "--c", "absent/box.c"], "there is no folder absent"),
        ([PRESENT, "--c", "."], "it is a folder"),
        ([PRESENT, "--c", "-"], "needs the name of a file"),
        ([PRESENT, "--c", "out", "--bristol", "./out"], "would overwrite the output of --bristol"),
        (["table.txt", "--bristol", "table.txt"], "would overwrite the table"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(
    char2, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    Path("table.txt").write_text(PRESENT)
    status, out, err = char2("sbox", "decompose", *arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"table.txt": PRESENT}


def test_bristol_keeps_the_order_of_gates_when_outputs_come_early():
    gates = (Gate(Op.AND, (0, 1)), Gate(Op.INV, (2,)), Gate(Op.XOR, (0, 3)))
    circuit = Circuit(2, gates, (4, 2))
    text = "3 5\n1 2\n1 2\n\n2 1 0 1 4 AND\n1 1 4 2 INV\n2 1 0 2 3 XOR\n"
    assert bristol.write(circuit) == text
    assert bristol.read(text, "file") == circuit


def test_bristol_joins_values_and_allows_unused_wires_and_loose_spacing():
    text = "\ufeff1 9 \r\n2 1 1\r\n1 1\r\n\r\n2  1 0 1\t8 AND\r\n\r\n"
    assert bristol.read(text, "file").table() == (0, 0, 0, 1)


def test_bristol_gates_may_be_in_lower_case():
    assert bristol.read("1 3\n1 2\n1 1\n2 1 0 1 2 xor", "file").table() == (0, 1, 1, 0)


def test_bristol_has_no_refresh():
    with pytest.raises(DesignError, match="no gate for a refresh"):
        bristol.write(Circuit(1, (Gate(Op.REFRESH, (0,)),), (1,)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "file: a circuit in Bristol Fashion starts with three lines"),
        ("1|1 2|1 1", "line 1: expected the number of gates"),
        ("1 -3|1 2|1 1", "line 1: expected a count or a wire's number, not '-3'"),
        ("1 3|1 1 1||2 1 0 1 2 AND", "line 2: .* older Bristol Format"),
        ("1 3|1 4|1 1|2 1 0 1 2 AND", "need more than its 3 wires"),
        ("0 99999999999|1 99999999999|1 1", "exceed the limit"),
        ("2 3|1 2|1 1|2 1 0 1 2 AND", "declares 2 gates, but has 1"),
        ("1 3|1 2|1 1|2 1 0 1 2 MAND", "line 4: a gate ends in XOR, AND or INV, not 'MAND'"),
        ("1 3|1 2|1 1|2 1 0 1 2 INV", "line 4: expected '1 1 INPUT OUTPUT INV'"),
        ("1 3|1 2|1 1|2 1 0 2 2 AND", "wire 2 is read before it is written"),
        ("1 3|1 2|1 1|2 1 0 1 3 AND", "wire 3 is not among the 3 declared"),
        ("1 3|1 2|1 1|2 1 0 1 1 AND", "wire 1 already has a value"),
        ("1 4|1 2|1 1|2 1 0 1 2 AND", "no gate writes output wire 3"),
    ],
)
def test_a_bad_bristol_file_gets_its_cause_named(text, message):
    with pytest.raises(DesignError, match=message):
        bristol.read(text.replace("|", "\n"), "file")
