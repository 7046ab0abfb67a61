"""Computes one function over the minimal basis directly, with no linear system.

Up to that basis, a function of the halves x and y is a sum of terms u_i(x) v_i(y), as many as the
rank of its matrix of coefficients. One product gives two terms, because (u_1 + v_2)(u_2 + v_1) is
u_1 v_1 + u_2 v_2 plus a function of x and a function of y.
"""

from char2.bitmatrix import Coordinates, Span
from char2.sbox.boolean import Function, moebius
from char2.sbox.products import Product, low_half


def _rows(form: int, bits: int) -> list[int]:
    """For each monomial in y but 1, its coefficient: a polynomial in x without constant term."""
    width = 1 << low_half(bits)
    return [form >> start & (1 << width) - 2 for start in range(width, 1 << bits, width)]


def mixed_monomials(bits: int) -> int:
    """The coefficients that `rank` and `decompose` depend on: those with both an x and a y."""
    width = 1 << low_half(bits)
    return sum((1 << width) - 2 << start for start in range(width, 1 << bits, width))


def rank(form: int, bits: int) -> int:
    """Of a function that is given by its algebraic normal form."""
    return len(Span(_rows(form, bits)))


def decompose(function: Function, bits: int) -> list[Product]:
    rows = _rows(moebius(function, bits), bits)
    independent = Span().extend(rows)
    sums = list(map(Coordinates(independent).of, rows))
    terms = []
    for index, in_x in enumerate(independent):
        in_y = sum((used >> index & 1) << (y << low_half(bits)) for y, used in enumerate(sums, 1))
        terms.append((moebius(in_x, bits), moebius(in_y, bits)))
    if len(terms) % 2:
        terms.append((0, 0))
    pairs = zip(terms[::2], terms[1::2], strict=True)
    return [Product(u1 ^ v2, u2 ^ v1) for (u1, v1), (u2, v2) in pairs]
