"""Evaluation codes of rate one half, and their systematic form."""

from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from char2.agcode.curves import Curve
from char2.agcode.maps import Point, format_points, mul, power
from char2.agcode.matrices import GF16, Matrix
from char2.errors import DesignError


class Code:
    """The values, at the points in their order, of the functions with the lowest pole orders."""

    def __init__(self, curve: Curve, points: Sequence[Point]) -> None:
        for index, point in enumerate(points):
            if not curve.contains(*point):
                raise DesignError(f"the point {format_points([point])} is not on {curve.equation}")
            if point in points[:index]:
                raise DesignError(f"the point {format_points([point])} is listed twice")
        if not points or len(points) % 2:
            raise DesignError(f"a square matrix needs an even number of points, not {len(points)}")
        self.curve = curve
        self.points = list(points)
        self.length = len(points)
        self.dimension = self.length // 2
        self.basis = curve.basis(self.dimension)
        self.generator: Matrix = np.array(
            [
                [reduce(mul, map(power, point, monomial)) for point in points]
                for monomial in self.basis
            ],
            np.uint8,
        )

    @property
    def designed_distance(self) -> int:
        """A lower bound on the distance: a function has no more zeros than its pole's order."""
        return self.length - self.curve.pole_order(self.basis[-1])

    def systematic(self) -> Matrix | None:
        """Return the A of the generator (I | A), or None if the first half is dependent."""
        rows, pivots = GF16.echelon(self.generator)
        return rows[:, self.dimension :] if pivots == list(range(self.dimension)) else None

    def reordered(self, positions: Sequence[int]) -> "Code":
        return Code(self.curve, [self.points[position] for position in positions])

    def is_preserved_by(self, permutation: Sequence[int]) -> bool:
        return not GF16.multiply(self.generator[:, list(permutation)], self._checks.T).any()

    @cached_property
    def _checks(self) -> Matrix:
        return GF16.null_space(self.generator)
