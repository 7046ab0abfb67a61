"""Tallies the costs of splits: the masks that say which half of the points comes first."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from char2.agcode import native
from char2.agcode.codes import Code

Splits = NDArray[np.uint32]

NOT_SYSTEMATIC = 255


def costs(code: Code, splits: Splits) -> NDArray[np.uint8]:
    shifts = 4 * np.arange(code.dimension, dtype=np.uint64)[:, None]
    columns = np.ascontiguousarray((code.generator << shifts).sum(axis=0), np.uint64)
    result = np.empty(len(splits), np.uint8)
    native.load("splits").split_costs(
        result.ctypes, splits.tobytes(), len(splits), columns.ctypes, code.dimension
    )
    return result


def unrank(code: Code, ranks: NDArray[np.uint64]) -> Splits:
    splits = ranks.astype(np.uint32)
    native.load("splits").unrank_splits(splits.ctypes, len(splits), code.dimension)
    return splits


@dataclass
class Tally:
    """How many splits had each cost, and the first of the cheapest."""

    trials: int = 0
    counts: dict[int, int] = field(default_factory=dict)
    best_split: int | None = None

    def add(self, splits: Splits, found: NDArray[np.uint8]) -> None:
        if len(found) and found.min() < min(self.counts, default=NOT_SYSTEMATIC):
            self.best_split = int(splits[found.argmin()])
        self.trials += len(found)
        for cost, count in enumerate(np.bincount(found)[:NOT_SYSTEMATIC].tolist()):
            if count:
                self.counts[cost] = self.counts.get(cost, 0) + count

    @property
    def systematic(self) -> int:
        return sum(self.counts.values())

    def best(self, code: Code, positions: list[int]) -> Code | None:
        """Return the code of the best split, each half in the order of `positions`."""
        if (split := self.best_split) is None:
            return None
        return code.reordered(sorted(positions, key=lambda position: not split >> position & 1))
