"""Rebuilds the paper of Augot, Fouque and Karpman, and checks the native loops against Python."""

import json
import math
import signal
import threading
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from char2.agcode import native
from char2.agcode.automorphisms import compose, group
from char2.agcode.branch import branch_number
from char2.agcode.codes import Code
from char2.agcode.curves import CURVES, HYPERELLIPTIC
from char2.agcode.maps import parse_map, power
from char2.agcode.matrices import GF16, algebra, cost2
from char2.agcode.search import search
from char2.errors import DesignError
from char2.kernels import emit_kernel

PAPER = json.loads((Path(__file__).parent / "vectors" / "agcodes.json").read_text())
CODE = Code(HYPERELLIPTIC, HYPERELLIPTIC.points)
SIGMA = ["--map", "x + 1, y + x^2 + x + 7", "--map", "12x, y", "--map", "(x^2, y^2)"]


@pytest.mark.parametrize(
    ("curve", "points", "matrix", "distance"),
    [
        ("hyperelliptic", PAPER["D1_point_order"], PAPER["D1"], 15),
        ("hyperelliptic", PAPER["D2_point_order"], PAPER["D2"], 15),
        ("elliptic", PAPER["elliptic"]["point_order"], PAPER["elliptic"]["A"], 12),
        *(("reed-solomon", r["points"], r["A"], len(r["A"]) + 1) for r in PAPER["reed_solomon"]),
    ],
    ids=["D.1", "D.2", "elliptic", "RS 5", "RS 6"],
)
def test_published_matrices(char2_json, curve, points, matrix, distance):
    built = char2_json("agcode", "build", curve, "--points", points)
    assert (built["matrix"], built["designed_distance"]) == (matrix, distance)
    assert built["orthogonal"] or curve != "hyperelliptic"
    assert built["involution"] == (matrix == PAPER["D1"])
    found = branch_number(np.array(matrix, np.uint8), GF16)
    assert found.number == distance
    check_witness(matrix, GF16, found.number, found.x, found.y)


def check_witness(matrix, over, number, x, y):
    assert y == [np.bitwise_xor.reduce(list(map(over.field.mul, row, x))) for row in matrix]
    assert np.count_nonzero(x + y) == number > 0


def test_basis():
    assert list(map(list, CODE.basis)) == PAPER["basis_exponents_x_y"]


def test_published_costs(char2_json):
    for name, cost in ("D1", 52), ("D2", 43), ("eq1", 7):
        assert char2_json("agcode", "cost", PAPER[name])["cost2"] == cost
    assert char2_json("agcode", "cost", PAPER["D2"])["transpose_cost2"] == 43


@settings(max_examples=300)
@given(st.sampled_from([(0x3, 11), (0x7, 6), (0xB, 4), (0x13, 3)]), st.integers(0, 1 << 32))
def test_branch_number_against_every_input(field, seed):
    (polynomial, most_inputs), random = field, np.random.default_rng(seed)
    over = algebra(polynomial)
    shape = random.integers(1, 13), random.integers(1, most_inputs + 1)
    kept = random.random(shape) < random.choice([0.5, 1, 1])
    matrix = (random.integers(len(over.inverses), size=shape) * kept).astype(np.uint8)
    inputs = np.array(list(product(range(len(over.inverses)), repeat=shape[1]))[1:], np.uint8)
    words = np.hstack([inputs, over.multiply(inputs, matrix.T)])
    found = branch_number(matrix, over)
    assert found.number == np.count_nonzero(words, axis=1).min()
    check_witness(matrix.tolist(), over, found.number, found.x, found.y)


@pytest.mark.parametrize(
    ("matrix", "field", "differential", "linear"),
    [
        ("2 3 1 1 1 2 3 1 1 1 2 3 3 1 1 2", "0x11b", 5, 5),  # AES
        ("[[2,1,1,1],[1,1,18,2],[1,2,1,18],[1,18,2,1]]", "x^5 + x^2 + 1", 4, 4),  # ICEPOLE
        ("1 0\n1 0\n", "0x13", 1, 2),
    ],
)
def test_branch_command(char2_json, matrix, field, differential, linear):
    found = char2_json("agcode", "branch", matrix, "--field", field)
    assert (found["differential"]["number"], found["linear"]["number"]) == (differential, linear)


def test_one_changed_entry_lowers_the_branch_number():
    matrix = np.array(PAPER["D2"], np.uint8)
    matrix[9, 4] ^= 1
    assert branch_number(matrix, GF16).number == 14


def test_table_1(char2_json):
    found = char2_json("agcode", "automorphisms", "hyperelliptic")
    assert (found["order"], found["preserving"]) == (160, 160)
    assert Counter(tuple(a["orbit_sizes"].items()) for a in found["automorphisms"]) == {
        (("1", 32),): 1,
        (("2", 16),): 11,
        (("4", 8),): 20,
        (("1", 2), ("5", 6)): 64,
        (("2", 1), ("10", 3)): 64,
    }


@pytest.mark.parametrize(("frobenius", "order"), [(False, 160), (True, 640)])
def test_the_group_is_what_the_papers_generators_span(frobenius, order):
    texts = ["8x, y", *["x^2, y^2"] * frobenius]
    texts += [f"x+{a}, y+{power(a, 8)}x^2+{power(a, 4)}x+{power(b, 4)}" for a, b in CODE.points]
    generators = [compose(CODE, [parse_map(text, 2)]).images for text in texts]
    span, fresh = set(), set(generators)
    while fresh:
        span |= fresh
        fresh = {tuple(g[i] for i in h) for g in generators for h in fresh} - span
    assert len(span) == order
    assert {member.images for member in group(CODE, frobenius)} == span


@pytest.mark.parametrize(
    ("curve", "linear"), [("reed-solomon", 240), ("elliptic", 24), ("hyperelliptic", 160)]
)
def test_listed_maps_read_back(curve, linear):
    code = Code(CURVES[curve], CURVES[curve].points)
    members = group(code, frobenius=True)
    assert len(members) == 4 * linear
    assert sum(code.is_preserved_by(member.images) for member in members) == linear
    for member in members[::7]:
        assert compose(code, [parse_map(member.formula, code.curve.variables)]) == member


def test_sigma(char2_json):
    found = char2_json("agcode", "automorphisms", "hyperelliptic", *SIGMA)
    assert (found["orbits"], found["preserving_powers"]) == (PAPER["sigma_orbits"], [0, 4])
    found = char2_json("agcode", "orbits", "hyperelliptic", *SIGMA)
    (tried,) = found["searches"]
    assert (tried["orders"], tried["systematic_orders"], tried["costs"]) == (24, 16, {"52": 4})
    assert found["cost2"] == 52
    assert all(found["points"][i : i + 8] in PAPER["sigma_orbits"] for i in range(0, 32, 8))


def test_ten_involutions_give_systematic_orders_though_the_paper_found_none(char2_json):
    found = char2_json("agcode", "orbits", "hyperelliptic")
    fruitful = [tried["splits"] for tried in found["searches"] if tried["systematic_orders"]]
    assert (len(found["searches"]), fruitful) == (159, [math.comb(16, 8)] * 10)
    assert (found["cost2"], found["involution"], found["orthogonal"]) == (43, True, True)
    points, step = list(map(tuple, found["points"])), parse_map(found["map"], 2)
    assert list(map(step, points[::2])) == points[1::2]
    generator, matrix = Code(HYPERELLIPTIC, points).generator, np.array(found["matrix"], np.uint8)
    assert np.array_equal(GF16.multiply(generator[:, :16], matrix), generator[:, 16:])


def test_no_orbit_order_of_the_elliptic_code_is_systematic(char2):
    status, out, _ = char2("agcode", "orbits", "elliptic", "--json")
    found = json.loads(out)
    assert (status, found["matrix"], len(found["searches"])) == (1, None, 23)


def test_orbits_give_the_circulant_reed_solomon_matrix(char2_json):
    example = PAPER["reed_solomon"][0]
    options = "--map", "8x", "--points", example["points"]
    assert char2_json("agcode", "orbits", "reed-solomon", *options)["matrix"] == example["A"]


def test_table_3(char2_json):
    trials = 200_000
    found = char2_json("agcode", "search", "hyperelliptic", "--trials", trials, "--seed", 1)
    cumulative = {50: 123657501, 52: 1762739988, 54: 13438426967, 56: 53710059779, 59: 165104789139}
    for cost, published in cumulative.items():
        share = published / 2**38
        count = sum(n for value, n in found["costs"].items() if int(value) <= cost)
        assert abs(count - share * trials) < 4 * math.sqrt(trials * share * (1 - share))
    assert found["cost2"] == min(map(int, found["costs"]))


@pytest.mark.parametrize("curve", CURVES)
def test_exhaustive_search_against_python(char2_json, curve):
    points = CURVES[curve].points[:10]
    expected = Counter()
    for half in combinations(points, 5):
        matrix = Code(CURVES[curve], [*half, *(p for p in points if p not in half)]).systematic()
        if matrix is not None:
            expected[str(cost2(matrix))] += 1
    found = char2_json("agcode", "search", curve, "--exhaustive", "--points", points)
    assert (found["trials"], found["costs"]) == (252, expected)


def test_the_seed_alone_decides_a_search():
    assert search(CODE, 100_000, 7, jobs=1) == search(CODE, 100_000, 7, jobs=3)
    assert search(CODE, 1000, 7, jobs=1) != search(CODE, 1000, 8, jobs=1)


def test_an_interrupted_search_equals_a_shorter_one():
    stopped = search(CODE, 1 << 40, 7, 2, lambda done: signal.raise_signal(signal.SIGINT))
    assert stopped.counts
    assert stopped == search(CODE, stopped.trials, 7, 1)


def test_ctrl_c_stops_a_hopeless_branch_search():
    native.load("distance")
    matrix = np.random.default_rng(1).integers(16, size=(64, 64), dtype=np.uint8)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        branch_number(matrix, GF16)
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize("writer", [["search", "--trials", 99], ["orbits", *SIGMA]])
def test_one_commands_output_is_anothers_input(char2, char2_json, writer, form):
    found = char2_json("agcode", *writer, "hyperelliptic")
    written = char2("agcode", *writer, "hyperelliptic", *form)[1]
    assert char2_json("agcode", "cost", stdin=written)["cost2"] == found["cost2"]
    kernel = char2_json("agcode", "kernel", "--name", "mix", "--algorithm", 1, stdin=written)
    assert kernel["source"] == emit_kernel(found["matrix"], "mix", 1)
    rebuilt = char2_json(
        "agcode", "build", "hyperelliptic", "--points", "-", stdin=json.dumps(found)
    )
    assert rebuilt["matrix"] == found["matrix"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", "hyperelliptic"], "no systematic form"),
        (["build", "hyperelliptic", "--points", "(0,0) (1,1)"], "(1,1) is not on y^2 + y = x^5"),
        (["build", "elliptic", "--points", "0 0 1"], "needs an x and a y"),
        (["build", "reed-solomon", "--points", "1 2 3 2"], "2 is listed twice"),
        (["build", "reed-solomon", "--points", "1 2 3"], "even number of points"),
        (["cost", "1 2\n3"], "line 2 has 1 entries, but the one at line 1 has 2"),
        (["cost", "1 2 3"], "no square matrix"),
        (["cost", "1 2 3 16"], "'16' (line 1), does not fit in 4 bits"),
        (["cost", "1 2 3 16", "--field", "0x11b"], "decimal or hexadecimal"),
        (["cost", '{"field": 19, "matrix": [1]}', "--field", "0x19"], "its field is 19"),
        (["branch", "1 2 3 4", "--field", "0x11"], "reducible"),
        (["branch", "1 2 3 4", "--field", "0x1053"], "at most 8 bits"),
        (["kernel", "1 2 3 4"], "not 2x2"),
        (["orbits", "hyperelliptic", "--map", "2x, y"], "not among the points"),
        (["orbits", "hyperelliptic", "--map", "0, 0"], "another point's image"),
        (["orbits", "hyperelliptic", "--map", "x, y"], "32 orbits"),
        (["orbits", "hyperelliptic", "--map", "x, xy"], "the term 'xy'"),
        (["orbits", "reed-solomon", "--map", "y"], "maps look like '8x'"),
        (["search", "elliptic", "--exhaustive", "--seed", 0], "neither"),
    ],
)
def test_bad_input(char2, arguments, message):
    status, out, err = char2("agcode", *arguments)
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("PATH", "", "needs a C compiler, and none was found"),
        ("CC", "no-such-cc -O1", "CC names 'no-such-cc'"),
        ("CC", "false", "false failed on splits.c"),
        ("CHAR2_CACHE", __file__, "CHAR2_CACHE chooses the folder"),
    ],
)
def test_failure_to_compile(monkeypatch, tmp_path, variable, value, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("CHAR2_CACHE", str(tmp_path))
    monkeypatch.setenv(variable, value)
    with pytest.raises(DesignError, match=message):
        native.load.__wrapped__("splits")
