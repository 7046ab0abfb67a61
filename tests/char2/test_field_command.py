import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from char2 import bitmatrix, cli
from char2.errors import DesignError
from char2.fields import FlatField, TowerField, flatten
from char2.notation import format_binary, format_over, parse_binary, parse_over

# Example 1 of Danger et al., "On the Performance and Security of Multiplication in GF(2^N)".
T = [3857, 1140, 3330, 132, 286, 1954, 1938, 1208, 314, 3754, 2750, 188]
T_INVERSE = [3321, 3388, 4080, 2152, 3712, 3808, 2274, 4088, 1076, 3904, 1904, 3708]


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["char2", "field", *arguments])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    return run


def fields_among(make, candidates):
    found = []
    for candidate in candidates:
        try:
            found.append(make(candidate))
        except DesignError as error:
            assert "reducible" in str(error)
    return found


def test_example_1(run):
    status, out, _ = run("x^6 + x + 1", "x^2 + g^34 x + g", "--json")
    assert status == 0
    assert json.loads(out) == {
        "schema": 1,
        "bits": 12,
        "ground": 0x43,
        "extension": [2, 36, 1],
        "polynomial": 0x1941,
        "root": 64,
        "order": 4095,
        "to_flat": T,
        "from_flat": T_INVERSE,
    }


@pytest.mark.parametrize(
    ("ground", "extension", "expected"),
    [
        ("0x43", "x^2+36*x+2", "x^12 + x^11 + x^8 + x^6 + 1 (0x1941)"),
        ("0x43", "x^2+36*x+2", "tower to flat\n  1 0 0 0 1 0 0 0 1 1 1 1 "),
        ("0x43", "x^2 + g^27 x + g", "x^12 + x^7 + 1"),
        ("0x43", "x^2 + g^27 x + g", "no: x has order 819"),
        ("37", "x^2 + g^4 x + g", "x^10 + x^6 + x^5 + x^3 + x^2 + x + 1"),
        ("37", "x^2 + x + 1", "beta lies in a subfield"),
        ("x + 1", "x^127 + x + 1", "not determined"),
    ],
)
def test_text(run, ground, extension, expected):
    status, out, _ = run(ground, extension)
    assert status == 0
    assert expected in out


@pytest.mark.parametrize(
    ("ground", "extension", "cause"),
    [
        ("x^6 + 1", "x^2 + x + g", "reducible over GF(2)"),
        ("0x43", "x^2 + x + 1", "reducible over GF(2^6)"),
        ("0x43", "x^2", "reducible over GF(2^6)"),
        ("1", "x", "degree 1 or more"),
        ("0x43", "x + x", "degree 1 or more"),
        ("0x43", "g x^2 + 1", "leading coefficient 1"),
        ("0x43", "x^2 + 64 x + 1", "not in GF(2^6)"),
        ("0x43", "x^2 + + 1", "cannot read the term ''"),
        ("0x43", "x^2 + [red]y", "cannot read the term '[red]y'"),
        ("x^2 + g", "x", "cannot use g"),
        ("x^99999999999 + 1", "x", "above the limit"),
        ("0x43", "x^100 + g", "600 bits"),
    ],
)
def test_bad_input_names_its_cause(run, ground, extension, cause):
    status, out, err = run(ground, extension)
    assert (status, out) == (2, "")
    assert cause in err


def test_counts_of_irreducible_and_primitive_polynomials():
    fields = fields_among(FlatField, range(1 << 12, 1 << 13))
    assert len(fields) == 335
    assert sum(field.order(2) == 4095 for field in fields) == 144


@pytest.mark.parametrize(
    ("ground", "degree", "irreducibles"),
    [(0b11, 1, 2), (0b10, 5, 6), (0b111, 3, 20), (0b111, 4, 60), (0b1011, 2, 28), (0x1F, 1, 16)],
)
def test_every_tower_is_isomorphic_to_its_flat_form(ground, degree, irreducibles):
    ground = FlatField(ground)
    size = 1 << ground.bits
    moduli = ([n // size**j % size for j in range(degree)] + [1] for n in range(size**degree))
    towers = fields_among(lambda modulus: TowerField(ground, modulus), moduli)
    assert len(towers) == irreducibles
    for tower in towers:
        flat = flatten(tower)
        field = FlatField(flat.polynomial)
        for i, left in enumerate(flat.to_flat):
            assert bitmatrix.apply(flat.from_flat, left) == 1 << i
            for j, right in enumerate(flat.to_flat):
                product = bitmatrix.apply(flat.to_flat, tower.mul(1 << i, 1 << j))
                assert product == field.mul(left, right)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 1 << 70), st.lists(st.integers(0, 63), max_size=6))
def test_what_is_written_can_be_read(polynomial, coefficients):
    assert parse_binary(format_binary(polynomial)) == polynomial
    assert parse_over(FlatField(0x43), format_over([*coefficients, 1])) == [*coefficients, 1]
