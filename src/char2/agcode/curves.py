"""The three curves, with their points, functions and automorphisms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

from char2.agcode.maps import Map, Point, X, Y, mul, power

_ELEMENTS = range(16)


@dataclass(frozen=True)
class Curve:
    """A curve with one point at infinity, where each coordinate has a pole of the given order."""

    name: str
    equation: str
    contains: Callable[..., bool]
    pole_orders: tuple[int, ...]
    automorphisms: Callable[[], Iterator[Map]]

    @property
    def variables(self) -> int:
        return len(self.pole_orders)

    @property
    def points(self) -> list[Point]:
        return [p for p in product(_ELEMENTS, repeat=self.variables) if self.contains(*p)]

    def pole_order(self, exponents: tuple[int, ...]) -> int:
        return sum(e * order for e, order in zip(exponents, self.pole_orders, strict=True))

    def basis(self, dimension: int) -> list[tuple[int, ...]]:
        """Return the exponents of one monomial for each of the lowest pole orders."""
        # The equation rewrites the square of the coordinate whose pole is the higher.
        ranges = [range(dimension if o == min(self.pole_orders) else 2) for o in self.pole_orders]
        return sorted(product(*ranges), key=self.pole_order)[:dimension]


def _roots_of_unity(order: int) -> list[int]:
    return [element for element in _ELEMENTS if power(element, order) == 1]


def _line_automorphisms() -> Iterator[Map]:
    for scale, shift in product(_ELEMENTS[1:], _ELEMENTS):
        yield Map([[(scale, X, 1), (shift, X, 0)]])


def _elliptic_automorphisms() -> Iterator[Map]:
    """Substitute (x + s y + t, u y + r) in the equation, and compare coefficients."""
    for u, s in product(_roots_of_unity(3), _ELEMENTS):
        r = mul(u, mul(s, s))
        for t in _ELEMENTS:
            if s ^ 1 == mul(u, mul(r, r)) ^ u and ELLIPTIC.contains(t, r):
                yield Map([[(1, X, 1), (s, Y, 1), (t, X, 0)], [(u, Y, 1), (r, X, 0)]])


def _hyperelliptic_automorphisms() -> Iterator[Map]:
    """The paper's pi_0 for each fifth root of unity z, then its pi_1 for each point (a, b)."""
    for z, (a, b) in product(_roots_of_unity(5), HYPERELLIPTIC.points):
        slope = mul(power(a, 4), z)
        y = [(1, Y, 1), (mul(slope, slope), X, 2), (slope, X, 1), (power(b, 4), X, 0)]
        yield Map([[(z, X, 1), (a, X, 0)], y])


REED_SOLOMON = Curve("reed-solomon", "the line", lambda x: True, (1,), _line_automorphisms)
ELLIPTIC = Curve(
    "elliptic",
    "x^2 + x = y^3 + y",
    lambda x, y: power(x, 2) ^ x == power(y, 3) ^ y,
    (3, 2),
    _elliptic_automorphisms,
)
HYPERELLIPTIC = Curve(
    "hyperelliptic",
    "y^2 + y = x^5",
    lambda x, y: power(y, 2) ^ y == power(x, 5),
    (2, 5),
    _hyperelliptic_automorphisms,
)
CURVES = {curve.name: curve for curve in (REED_SOLOMON, ELLIPTIC, HYPERELLIPTIC)}
