"""Maps of the plane over GF(16) whose coordinates are sums of powers of x and of y."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import xor

from char2.agcode.matrices import GF16
from char2.errors import DesignError
from char2.notation import format_over, parse_over

Point = tuple[int, ...]
Term = tuple[int, int, int]
"""A coefficient, a variable (0 for x, 1 for y) and its exponent."""

X, Y = 0, 1
_VARIABLES = "xy"
_PRODUCTS: list[list[int]] = GF16.products.tolist()
_POWERS = [GF16.field.powers(element, 16) for element in range(16)]


def mul(a: int, b: int) -> int:
    return _PRODUCTS[a][b]


def power(base: int, exponent: int) -> int:
    return _POWERS[base][_reduced(exponent)]


def _reduced(exponent: int) -> int:
    """Use x^16 = x."""
    return exponent and (exponent - 1) % 15 + 1


@dataclass(frozen=True)
class Map:
    coordinates: Sequence[Sequence[Term]]

    def __call__(self, point: Point) -> Point:
        return tuple(
            reduce(xor, (mul(c, power(point[v], e)) for c, v, e in terms), 0)
            for terms in self.coordinates
        )

    def then_frobenius(self) -> "Map":
        return Map([[(mul(c, c), v, _reduced(2 * e)) for c, v, e in t] for t in self.coordinates])

    def __str__(self) -> str:
        return ", ".join(" + ".join(_format(terms)) or "0" for terms in self.coordinates)


def _format(terms: Sequence[Term]) -> Iterable[str]:
    for coefficient, variable, exponent in terms:
        if coefficient:
            yield format_over([0] * exponent + [coefficient]).replace("x", _VARIABLES[variable])


def parse_map(text: str, variables: int) -> Map:
    """Read the image of (x, y), such as `x + 1, y + x^2 + x + 7`."""
    parts = text.lower().strip().removeprefix("(").removesuffix(")").split(",")
    if len(parts) != variables or (variables == 1 and "y" in parts[0]):
        example = "8x" if variables == 1 else "x + 1, y + x^2 + x + 7"
        raise DesignError(
            f"cannot read the map {text!r}; on this curve, maps look like {example!r}"
        )
    return Map([[t for term in part.split("+") for t in _parse_term(term)] for part in parts])


def _parse_term(text: str) -> list[Term]:
    try:
        coefficients = parse_over(GF16.field, text.replace("y", "x"))
    except DesignError:
        raise DesignError(
            f"cannot read the term {text.strip()!r}; terms look like 7, 12x or y^2, in GF(16)"
        ) from None
    return [(c, Y if "y" in text else X, e) for e, c in enumerate(coefficients) if c]


def format_points(points: Iterable[Point]) -> str:
    return " ".join(str(p[0]) if len(p) == 1 else f"({p[0]},{p[1]})" for p in points)
