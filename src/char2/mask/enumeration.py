"""What the bias of a polynomial depends on, found by trying every value of its variables."""

from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from char2.bitmatrix import set_bits
from char2.mask.polynomials import Polynomial, TooLargeError

MAX_VARIABLES = 22
MAX_WORK = 1 << 27
_WORK_PER_CALL = 1 << 11


class Enumerator:
    """`sharings` has the variables of each input as a mask. Other variables are uniform."""

    def __init__(self, sharings: list[int]) -> None:
        self._sharings = sharings
        self._work = 0

    def shares_seen(self, polynomial: Polynomial) -> int:
        """The input shares on which the bias depends."""
        shares = _support(polynomial) & sum(self._sharings)
        counts = self._ones(polynomial, shares)
        seen = 0
        for position, variable in enumerate(set_bits(shares)):
            halves = counts.reshape(-1, 2, 1 << position)
            seen |= bool((halves[:, 0] != halves[:, 1]).any()) << variable
        return seen

    def secrets_seen(self, polynomial: Polynomial) -> int:
        """All shares of those inputs on whose value the bias depends, under uniform sharing."""
        support = _support(polynomial)
        whole = [sharing for sharing in self._sharings if support & sharing == sharing]
        counts = self._ones(polynomial, sum(whole))
        if not whole:
            return 0
        size = 1 << whole[0].bit_count()
        odd = np.bitwise_count(np.arange(size)) % 2 == 1
        counts = counts.reshape([size] * len(whole))
        for axis in range(len(whole)):
            by_value = [counts.compress(rows, axis).sum(axis) for rows in (~odd, odd)]
            counts = np.stack(by_value, axis)
        # The first input has the lowest bits of an index, and so the last axis.
        return sum(s for axis, s in enumerate(reversed(whole)) if np.diff(counts, axis=axis).any())

    def _ones(self, polynomial: Polynomial, fixed: int) -> NDArray[np.int64]:
        """For each value of the variables `fixed`, how many values of the others give 1."""
        variables = [*set_bits(fixed), *set_bits(_support(polynomial) & ~fixed)]
        if len(variables) > MAX_VARIABLES:
            raise TooLargeError(
                f"some probes need an enumeration of {len(variables)} variables, "
                f"and the limit is {MAX_VARIABLES}"
            )
        self._work += _WORK_PER_CALL + (1 << len(variables))
        if self._work > MAX_WORK:
            raise TooLargeError(f"enumeration reached its limit of {MAX_WORK:,} steps")
        place = {variable: 1 << position for position, variable in enumerate(variables)}
        table = np.zeros(1 << len(variables), np.uint8)
        table[[sum(place[variable] for variable in set_bits(term)) for term in polynomial]] = 1
        for step in place.values():  # the Möbius transform turns coefficients into values
            halves = table.reshape(-1, 2, step)
            halves[:, 1] ^= halves[:, 0]
        return np.asarray(table.reshape(-1, 1 << fixed.bit_count()).sum(0, dtype=np.int64))


def _support(polynomial: Polynomial) -> int:
    return reduce(or_, polynomial, 0)
