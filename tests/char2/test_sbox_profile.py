import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from char2.sbox.profile import degrees, difference_table, linear_table
from char2.sbox.table import SBox

BOXES = json.loads((Path(__file__).parent / "vectors" / "profiled_sboxes.json").read_text())
PRESENT = BOXES["present"]
ICEPOLE = "31 9 18 11 5 12 22 15 10 3 24 1 13 4 30 7 20 21 6 23 17 16 2 19 26 27 8 25 29 28 14 0"


def test_icepole_counts(char2_json):
    found = char2_json("sbox", "profile", ICEPOLE)
    assert found["transitions"] == 337
    assert found["difference_spectrum"] == {"0": 656, "2": 216, "4": 90, "6": 20, "8": 10}
    assert (found["bias"], found["linear_spectrum"]["8"]) == (1 / 4, 30)
    assert found["degrees"] == {"output_bits": [4] * 5, "components": {"2": 15, "4": 16}}
    assert found["inverse_degrees"]["output_bits"] == [4] * 5
    # The paper's Table 5 counts mismatches.
    assert [16 - entry for entry in found["linear_table"][1][:8]] == [
        16,
        10,
        18,
        24,
        18,
        12,
        16,
        14,
    ]


@pytest.mark.parametrize(
    ("name", "uniformity", "nonlinearity", "least_degree"),
    [("present", 4, 4, 2), ("sc2000_s5", 2, 12, 3), ("aes", 4, 112, 7)],
)
def test_published_boxes(char2_json, name, uniformity, nonlinearity, least_degree):
    found = char2_json("sbox", "profile", stdin=str(BOXES[name]))
    assert (found["differential_uniformity"], found["nonlinearity"]) == (uniformity, nonlinearity)
    assert min(map(int, found["degrees"]["components"])) == least_degree


def test_text(char2):
    status, out, _ = char2("sbox", "profile", "c56b90ad3ef84712")
    assert status == 0
    assert "4 bits to 4, a permutation, read as hexadecimal" in out
    assert "bias 1/4 = 2^-2" in out
    assert "2 3 3 3 from output bit 0 up; least over components 2" in out
    assert " 1  .  .  .  4  .  .  .  4  .  4  .  .  .  4  .  .\n" in out


def dot(a, b):
    return (a & b).bit_count() & 1


@given(st.integers(1, 4), st.integers(1, 4), st.randoms())
def test_against_the_definitions(input_bits, output_bits, random):
    xs, ys = range(1 << input_bits), range(1 << output_bits)
    s = tuple(random.choice(ys) for _ in xs)
    box = SBox(s, output_bits)
    assert difference_table(box).tolist() == [
        [sum(s[x] ^ s[x ^ a] == b for x in xs) for b in ys] for a in xs
    ]
    assert linear_table(box).tolist() == [
        [sum(dot(a, x) == dot(b, s[x]) for x in xs) - len(xs) // 2 for b in ys] for a in xs
    ]
    degree = [
        max(u.bit_count() * (sum(dot(b, s[x]) for x in xs if x & u == x) % 2) for u in xs)
        for b in ys
    ]
    assert degrees(box).output_bits == [degree[1 << bit] for bit in range(output_bits)]
    assert degrees(box).components == {d: degree[1:].count(d) for d in degree[1:]}


def test_boxes_that_are_not_square(char2_json):
    narrow = char2_json("sbox", "profile", "0 0 0 1")
    assert (narrow["output_bits"], narrow["inverse_degrees"]) == (1, None)
    wide = char2_json("sbox", "profile", "0 1 2 7", "--output-bits", 3)
    assert (wide["permutation"], wide["degrees"]["output_bits"]) == (False, [1, 1, 2])


DECIMAL = ", ".join(map(str, PRESENT))
PREFIXED = ", ".join(map(hex, PRESENT))


@pytest.mark.parametrize(
    "text",
    [
        DECIMAL + ",",
        "C 5 6 B 9 0 A D\r\n3 E F 8 4 7 1 2\r\n",
        "0c 05 06 0b 09 00 0a 0d 03 0e 0f 08 04 07 01 02",
        "0xc56b90ad3ef84712",
        "\n".join(f"{value:.18e}" for value in PRESENT),
        f'```json\n{{"schema": 1.0, "table": [{DECIMAL}]}}\n```',
        f"\x1b[1;32m{DECIMAL}\x1b[0m".replace("5", "\uff15"),
        "PRESENT S-box\n" + DECIMAL.replace(", ", "\r"),
        "sep=;\n" + ";".join(f'"{value}.0"' for value in PRESENT),
        f"#include <x.h>\n/* 4 bits,\n * 16 = 2^4 */\nconst u8 s4[16] = {{{PREFIXED}, // 0\n}};",
        "int s[2][8] = {{12u,5u,6u,11u,9u,0u,10u,13u}, {3u,14u,15u,8u,4u,7u,1u,2u}};",
        f"const S: [u8; 16] = [{PREFIXED}];",
        f"S = np.array([{DECIMAL}], dtype=np.uint8)",
        f"SBox({DECIMAL})",
        "\\begin{array}{cc}" + DECIMAL.replace(",", " &") + "\\\\ \\hline\\end{array}",
        json.dumps({"bits": 4, "url": "https://x/#y", "table": PRESENT}),
        f'{{ // PRESENT\n "S": [{DECIMAL}, /* end */ ],}}',
        json.dumps([f"{value:x}" for value in PRESENT]),
        *(DECIMAL.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        f"# bo\xeete\n{DECIMAL}".replace(" ", "\xa0").encode("cp1252"),
    ],
)
def test_pasted_forms(char2_json, text):
    assert char2_json("sbox", "profile", stdin=text)["table"] == PRESENT


def test_reads_its_own_json_from_a_file(char2_json, tmp_path):
    first = char2_json("sbox", "profile", "0 1 2 3 0 1 2 2", "--output-bits", 4)
    (tmp_path / "box 1, saved").write_text(json.dumps(first))
    assert char2_json("sbox", "profile", tmp_path / "box 1, saved") == first


def test_an_ambiguous_base_must_be_chosen(char2, char2_json):
    text = "10 " + "1 " * 31
    status, _, err = char2("sbox", "profile", text)
    assert status == 2
    assert "'10' (line 1) could be decimal or hexadecimal" in err
    for options, first in ("--base=dec", 10), ("--base=hex", 16), ("--output-bits=4", 10):
        assert char2_json("sbox", "profile", text, options)["table"][0] == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no numbers"),
        ("1 2 3", "3 entries, but an S-box has a power of two, such as 2 or 4"),
        ("0 1\n2 7", "entry 3, '7' (line 2), does not fit in 2 bits"),
        (DECIMAL.replace("11", "1b"), "'12' (line 1), is 18 and does not fit"),
        ("0 1\n-2 3", "'-2' (line 2) is not a whole number"),
        ("O l\n0 1 2.5 3", "'2.5' (line 2)"),
        ("-1\n-2\n0\n1", "'-1' (line 1)"),
        ("#DIV/0!,1\n0,1", "'#DIV/0!' (line 1)"),
        ("0,,1\n2,,3", "line 1 has an empty cell"),
        ("0 1.5e+00", "not a whole number"),
        ("[0, 1, 2, 3", "brackets do not match"),
        ("int s[8] = {0, 1, 2, 3};", "declares 8 entries and holds 4"),
        ("s = [0, 1]\nt = [1, 0]", "2 assignments"),
        ("[[0, 1], [1, 0]] [2, 010, 1, 1]", "leading zero"),
        ("0 1 2 3\n3 0 1 2", "inputs too"),
        ("in,out\n0,3\n1,0\n2,1\n3,2", "inputs too"),
        ("0123456789abcdef" * 4, "how to split 64 digits"),
        ('{"table": [0, true]}', "'True' (table[1])"),
        ('{"a": [0, 1], "b": [1, 0]}', 'under "table"'),
        ('{"schema": 2, "table": [0, 1]}', "schema is 2"),
        ('{"table": [0, 1', "cannot read the JSON"),
        pytest.param("0 " * 8192, "above the limit", id="too long"),
    ],
)
def test_bad_tables(char2, text, message):
    status, out, err = char2("sbox", "profile", stdin=text)
    assert (status, out) == (2, "")
    assert message in err


def test_a_missing_file(char2):
    assert "cannot read box 1, 2.txt: No such file" in char2("sbox", "profile", "box 1, 2.txt")[2]
