"""A sample cut down to the few numbers that a report draws."""

import math

import numpy as np

from ctaudit.engines.timing.paired import Pairs, timer_step
from ctaudit.engines.timing.welch import cropped_t

_BINS = 24
_FEWEST_PAIRS = 32


def histogram(pairs: Pairs) -> dict[str, float | list[int]]:
    """Counts for each class in bins of `width` ticks from `start`, without the extreme tails."""
    step = timer_step(pairs)
    low, high = np.quantile(pairs.pooled(), [0.005, 0.98], method="nearest")
    # Whole steps to a bin, with edges between steps, or the counts would look like a comb.
    start = float(low - step / 2)
    width = step * math.ceil((high - start) / step / _BINS)
    edges = start + width * np.arange(math.ceil((high - start) / width) + 1)
    return {
        "start": start,
        "width": width,
        "fixed": np.histogram(pairs.fixed, edges)[0].tolist(),
        "random": np.histogram(pairs.random, edges)[0].tolist(),
    }


def t_by_pairs(pairs: Pairs) -> list[tuple[int, float]]:
    """Welch's t as the sample doubles. With a leak it grows as the root of the count."""
    halvings = max(1, (len(pairs) // _FEWEST_PAIRS).bit_length())
    counts = [len(pairs) >> times for times in reversed(range(halvings))]
    return [(count, round(cropped_t(pairs.head(count)), 2)) for count in counts]
