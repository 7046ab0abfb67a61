"""Boolean functions. A function is an int whose bit x is its value at x."""

from functools import cache

from char2.sbox.table import SBox

Function = int


@cache
def monomials(bits: int) -> tuple[Function, ...]:
    """Entry u is the product of the variables whose bits are set in u."""
    points = range(1 << bits)
    table = [(1 << len(points)) - 1]
    for bit in range(bits):
        variable = sum((x >> bit & 1) << x for x in points)
        table += [monomial & variable for monomial in table]
    return tuple(table)


def affine_basis(bits: int) -> list[Function]:
    """Return the constant 1, and then the variables."""
    return [monomials(bits)[0], *(monomials(bits)[1 << bit] for bit in range(bits))]


def output_functions(box: SBox) -> list[Function]:
    return [
        sum((value >> bit & 1) << x for x, value in enumerate(box.values))
        for bit in range(box.output_bits)
    ]


def moebius(function: int, bits: int) -> int:
    """Turn values into the coefficients of the algebraic normal form, and back."""
    variables = monomials(bits)
    for bit in range(bits):
        function ^= function << (1 << bit) & variables[1 << bit]
    return function
