"""Linear algebra over GF(2). A vector is an int, and a matrix is the sequence of its columns."""

from collections.abc import Sequence


def apply(columns: Sequence[int], vector: int) -> int:
    image = 0
    for index, column in enumerate(columns):
        if vector >> index & 1:
            image ^= column
    return image


def rows(columns: Sequence[int]) -> list[int]:
    """Return the rows of a square matrix."""
    return [
        sum((column >> row & 1) << index for index, column in enumerate(columns))
        for row in range(len(columns))
    ]


def rank(columns: Sequence[int]) -> int:
    return len(_echelon(columns))


def inverse(columns: Sequence[int]) -> list[int] | None:
    """Return the inverse of a square matrix, or None if it is singular."""
    pivots = _echelon(columns)
    if len(pivots) < len(columns):
        return None
    return [_eliminate(pivots, 1 << bit, 0)[1] for bit in range(len(columns))]


def _echelon(columns: Sequence[int]) -> dict[int, tuple[int, int]]:
    """Map a bit length to a vector of that length and the set of columns that sum to it."""
    pivots: dict[int, tuple[int, int]] = {}
    for index, column in enumerate(columns):
        vector, origin = _eliminate(pivots, column, 1 << index)
        if vector:
            pivots[vector.bit_length()] = vector, origin
    return pivots


def _eliminate(pivots: dict[int, tuple[int, int]], vector: int, origin: int) -> tuple[int, int]:
    while pivot := pivots.get(vector.bit_length()):
        vector ^= pivot[0]
        origin ^= pivot[1]
    return vector, origin
