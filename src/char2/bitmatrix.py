"""Linear algebra over GF(2). A vector is an int, and a matrix is the sequence of its columns."""

from collections.abc import Iterable, Iterator, Sequence


def apply(columns: Sequence[int], vector: int) -> int:
    image = 0
    for column in columns:
        if vector & 1:
            image ^= column
        vector >>= 1
    return image


def rows(columns: Sequence[int]) -> list[int]:
    """Return the rows of a square matrix."""
    return [
        sum((column >> row & 1) << index for index, column in enumerate(columns))
        for row in range(len(columns))
    ]


def rank(columns: Sequence[int]) -> int:
    return len(Span(columns))


def inverse(columns: Sequence[int]) -> list[int] | None:
    """Return the inverse of a square matrix, or None if it is singular."""
    if rank(columns) < len(columns):
        return None
    coordinates = Coordinates(columns)
    return [coordinates.of(1 << bit) for bit in range(len(columns))]


def set_bits(vector: int) -> Iterator[int]:
    while vector:
        yield (vector & -vector).bit_length() - 1
        vector &= vector - 1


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
        return bool(self.extend((vector,)))

    def extend(self, vectors: Iterable[int]) -> list[int]:
        """Return the vectors that made the span grow."""
        # `reduce` is written out, as the searches spend most of their time here.
        pivots, grown = self._by_length, []
        for vector in vectors:
            rest = vector
            while (length := rest.bit_length()) in pivots:
                rest ^= pivots[length]
            if rest:
                pivots[length] = rest
                grown.append(vector)
        return grown

    def copy(self) -> "Span":
        twin = Span()
        twin._by_length = self._by_length.copy()
        return twin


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

    def find(self, vector: int) -> int | None:
        """Return the sum, if there is one, as a mask whose bit i stands for generator i."""
        mask = self._span.reduce(vector << self._width)
        return None if mask >> self._width else mask

    def of(self, vector: int) -> int:
        if (mask := self.find(vector)) is None:
            raise ArithmeticError("the generators do not span the vector")
        return mask
