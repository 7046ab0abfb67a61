"""The statistic of Reparaz, Balasch and Verbauwhede, "Dude, is my code constant time?"."""

import numpy as np

from ctaudit.engines.timing.paired import Pairs, Times

# Crops crowd toward the slow end, where interrupts lie. The last keeps everything.
_CROPS = np.append(1 - 0.5 ** (np.arange(1, 101) / 10), 1.0)


def cropped_t(pairs: Pairs) -> float:
    """Welch's t of largest size, over the raw times and 100 crops of their slow tail.

    Being the largest of many, it has no simple error bound; it is reported and decides nothing.
    A crop counts only if it leaves each class two times, and one class some variance.
    """
    pooled = np.sort(pairs.pooled())
    limits = pooled[(_CROPS * (len(pooled) - 1)).astype(int)]
    with np.errstate(divide="ignore", invalid="ignore"):
        fixed_mean, fixed_error = _moments(pairs.fixed - pooled[0], limits - pooled[0])
        random_mean, random_error = _moments(pairs.random - pooled[0], limits - pooled[0])
        t = (fixed_mean - random_mean) / np.sqrt(fixed_error + random_error)
    return float(max(t[np.isfinite(t)], key=abs, default=0.0))


def _moments(times: Times, limits: Times) -> tuple[Times, Times]:
    """For each limit, the mean of the times up to it, and the variance of that mean."""
    ordered = np.sort(times)
    counts = np.searchsorted(ordered, limits, side="right")
    sums, squares = (np.append(0.0, np.cumsum(ordered**power))[counts] for power in (1, 2))
    means = sums / counts
    return means, (squares - sums * means) / (counts - 1) / counts
