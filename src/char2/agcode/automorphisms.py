"""A curve's automorphisms as permutations of a code's positions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

from char2.agcode.codes import Code
from char2.agcode.maps import Map, format_points
from char2.errors import DesignError

OrbitType = tuple[tuple[int, int], ...]
"""Pairs of an orbit size and the number of such orbits."""


@dataclass(frozen=True)
class Automorphism:
    formula: str
    images: tuple[int, ...]

    @cached_property
    def orbits(self) -> list[list[int]]:
        orbits: list[list[int]] = []
        for start in range(len(self.images)):
            if not any(start in orbit for orbit in orbits):
                orbits.append([start])
                while (following := self.images[orbits[-1][-1]]) != start:
                    orbits[-1].append(following)
        return orbits

    @property
    def orbit_type(self) -> OrbitType:
        return tuple(sorted(Counter(map(len, self.orbits)).items()))

    def powers(self) -> list[tuple[int, ...]]:
        """Return the distinct powers, from the identity on."""
        powers = [tuple(range(len(self.images)))]
        while (following := tuple(self.images[i] for i in powers[-1])) != powers[0]:
            powers.append(following)
        return powers


def compose(code: Code, maps: Sequence[Map]) -> Automorphism:
    """Apply the maps from first to last. The result must permute the code's points."""
    formula = "; then ".join(map(str, maps))
    positions = {point: position for position, point in enumerate(code.points)}
    images: list[int] = []
    for point in code.points:
        image = reduce(lambda moved, step: step(moved), maps, point)
        if image not in positions or positions[image] in images:
            fault = "another point's image too" if image in positions else "not among the points"
            raise DesignError(
                f"the map {formula!r} takes {format_points([point])} to "
                f"{format_points([image])}, which is {fault}"
            )
        images.append(positions[image])
    return Automorphism(formula, tuple(images))


def group(code: Code, frobenius: bool) -> list[Automorphism]:
    """Return the distinct permutations of the code's points that the curve's automorphisms give."""
    maps = coset = list(code.curve.automorphisms())
    for _ in range(3 if frobenius else 0):
        coset = [member.then_frobenius() for member in coset]
        maps = maps + coset
    points = set(code.points)
    distinct: dict[tuple[int, ...], Automorphism] = {}
    for member in maps:
        if all(member(point) in points for point in points):
            automorphism = compose(code, [member])
            distinct.setdefault(automorphism.images, automorphism)
    return list(distinct.values())
