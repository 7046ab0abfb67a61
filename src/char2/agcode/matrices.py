"""Linear algebra over binary fields of at most 256 elements."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from char2.errors import DesignError
from char2.fields import FlatField

Matrix = NDArray[np.uint8]

MAX_FIELD_BITS = 8


class Algebra:
    """A field's tables, and the matrix operations that use them."""

    def __init__(self, polynomial: int) -> None:
        if polynomial >> MAX_FIELD_BITS + 1:
            raise DesignError(f"matrices must be over a field of at most {MAX_FIELD_BITS} bits")
        self.field = FlatField(polynomial)
        elements = range(1 << self.field.bits)
        self.products = np.array(
            [[self.field.mul(a, b) for b in elements] for a in elements], np.uint8
        )
        self.inverses = (self.products == 1).argmax(axis=1).astype(np.uint8)

    def multiply(self, left: Matrix, right: Matrix) -> Matrix:
        product: Matrix = np.bitwise_xor.reduce(self.products[left[:, :, None], right], axis=1)
        return product

    def echelon(self, matrix: Matrix) -> tuple[Matrix, list[int]]:
        """Return the reduced row echelon form and its pivot columns."""
        rows = matrix.copy()
        pivots: list[int] = []
        for column in range(rows.shape[1]):
            top = len(pivots)
            if (candidates := np.flatnonzero(rows[top:, column])).size:
                chosen = top + candidates[0]
                pivot = self.products[self.inverses[rows[chosen, column]], rows[chosen]]
                rows[chosen] = rows[top]
                rows ^= self.products[rows[:, column, None], pivot]
                rows[top] = pivot
                pivots.append(column)
        return rows, pivots

    def null_space(self, matrix: Matrix) -> Matrix:
        """Return rows that are a basis of the x with matrix x = 0."""
        rows, pivots = self.echelon(matrix)
        free = [column for column in range(matrix.shape[1]) if column not in pivots]
        basis = np.eye(matrix.shape[1], dtype=np.uint8)[free]
        basis[:, pivots] = rows[: len(pivots), free].T
        return basis

    def is_identity(self, left: Matrix, right: Matrix) -> bool:
        """Whether the product of two square matrices is the identity."""
        return np.array_equal(self.multiply(left, right), np.eye(len(left)))


algebra = cache(Algebra)
GF16 = algebra(0x13)


def shuffle_counts(matrix: Matrix) -> dict[int, int]:
    """The shuffles that each coefficient needs in Algorithm 2: its most occurrences in a row."""
    return {int(c): int((matrix == c).sum(axis=1).max()) for c in np.unique(matrix) if c}


def cost2(matrix: Matrix) -> int:
    """Algorithm 2's shuffles, plus one multiplication for each coefficient other than 1."""
    return sum(count + (coefficient != 1) for coefficient, count in shuffle_counts(matrix).items())
