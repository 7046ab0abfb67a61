"""Boolean functions and their spans. A function is an int whose bit x is its value at x."""

from collections.abc import Iterable, Sequence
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
    for bit, variable in enumerate(affine_basis(bits)[1:]):
        function ^= function << (1 << bit) & variable
    return function


def set_bits(number: int) -> list[int]:
    return [bit for bit in range(number.bit_length()) if number >> bit & 1]


class Span:
    """A vector space over GF(2), in echelon form."""

    def __init__(self, vectors: Iterable[int] = ()) -> None:
        self._by_length: dict[int, int] = {}
        self.extend(vectors)

    def __len__(self) -> int:
        return len(self._by_length)

    def __contains__(self, vector: int) -> bool:
        return not self.reduce(vector)

    def reduce(self, vector: int) -> int:
        """Cancel the leading bit for as long as the span allows."""
        pivot_of = self._by_length.get
        while pivot := pivot_of(vector.bit_length()):
            vector ^= pivot
        return vector

    def add(self, vector: int) -> bool:
        """Return whether the span grew."""
        if vector := self.reduce(vector):
            self._by_length[vector.bit_length()] = vector
        return bool(vector)

    def extend(self, vectors: Iterable[int]) -> list[int]:
        """Return the vectors that made the span grow."""
        return [vector for vector in vectors if self.add(vector)]


class Coordinates:
    """Writes vectors as sums of generators, never using one that earlier generators span."""

    def __init__(self, generators: Sequence[int]) -> None:
        # The bits below each vector record which generators went into it.
        self._width = len(generators)
        self._span = Span()
        for index, generator in enumerate(generators):
            tagged = self._span.reduce(generator << self._width | 1 << index)
            if tagged >> self._width:
                self._span.add(tagged)

    def of(self, vector: int) -> int:
        """Return the sum as a mask, whose bit i stands for generator i."""
        mask = self._span.reduce(vector << self._width)
        if mask >> self._width:
            raise ArithmeticError("the generators do not span the vector")
        return mask
