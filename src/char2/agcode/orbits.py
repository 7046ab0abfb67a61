"""The search among point orders that keep each orbit of an automorphism together."""

from dataclasses import dataclass
from math import factorial

import numpy as np

from char2.agcode.automorphisms import Automorphism
from char2.agcode.codes import Code
from char2.agcode.splits import NOT_SYSTEMATIC, Tally, costs
from char2.errors import DesignError

MAX_ORBITS = 22


@dataclass(frozen=True)
class OrbitSearch:
    """Counts only the orders of orbits in which no orbit straddles the middle."""

    automorphism: Automorphism
    tally: Tally
    orders: int
    systematic_orders: int

    def best(self, code: Code) -> Code | None:
        return self.tally.best(code, [i for orbit in self.automorphism.orbits for i in orbit])


def search_orbits(code: Code, automorphism: Automorphism) -> OrbitSearch:
    orbits = automorphism.orbits
    if len(orbits) > MAX_ORBITS:
        raise DesignError(
            f"the map has {len(orbits)} orbits, above the limit of {MAX_ORBITS}; "
            "`char2 agcode search --exhaustive` tries every split"
        )
    unions = np.zeros(1, np.uint32)
    for orbit in orbits:
        unions = np.concatenate([unions, unions | sum(1 << position for position in orbit)])
    # Bit i of an index into the unions says whether orbit i is in it.
    chosen = np.flatnonzero(np.bitwise_count(unions) == code.dimension)
    found, tally = costs(code, unions[chosen]), Tally()
    tally.add(unions[chosen], found)

    def orders(sizes: list[int]) -> int:
        return sum(n * factorial(i) * factorial(len(orbits) - i) for i, n in enumerate(sizes))

    in_first_half = np.bitwise_count(chosen)
    return OrbitSearch(
        automorphism,
        tally,
        orders(np.bincount(in_first_half).tolist()),
        orders(np.bincount(in_first_half[found != NOT_SYSTEMATIC]).tolist()),
    )
