"""Welch's t between two classes of traces, for samples and for their centred products.

Traces come in batches and only sums are kept, so memory does not grow with their number.
"""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Blocks of rows, which together hold a row for each sample and a column for each trace.
Batch: TypeAlias = Iterable[NDArray[np.uint8]]
Floats: TypeAlias = NDArray[np.floating[Any]]

# The chance that code which does not leak raises an alarm in any test of one check.
FALSE_ALARM = 1e-5
# Time and memory grow as this power of the number of samples.
MOST_SAMPLES = {2: 2500, 3: 160}
_CUSTOMARY_THRESHOLD = 4.5
# Noiseless samples may be constant. This keeps t finite, and rounding from raising an alarm.
_VARIANCE_FLOOR = 1e-4


class Moments(NamedTuple):
    """Of each statistic, over one class."""

    mean: Floats
    mean_square: Floats
    traces: int

    def variance_of_mean(self) -> Floats:
        variance = np.maximum(self.mean_square - self.mean**2, 0)
        floored: Floats = variance + _VARIANCE_FLOOR * (1 + self.mean_square)
        return floored / (self.traces - 1)


class Peaks(NamedTuple):
    """For each sample, the largest |t| of a test that it is part of, and that test's samples."""

    t: NDArray[np.float64]
    members: NDArray[np.intp]


def count_tests(samples: int, order: int) -> int:
    return math.comb(samples + order - 1, order)


def threshold(tests: int) -> float:
    """By Bonferroni's bound, which holds however the tests depend on each other."""
    return max(_CUSTOMARY_THRESHOLD, -NormalDist().inv_cdf(FALSE_ALARM / (2 * tests)))


def welch(fixed: Moments, random: Moments) -> Floats:
    t: Floats = (fixed.mean - random.mean) / np.sqrt(
        fixed.variance_of_mean() + random.variance_of_mean()
    )
    return t


def sample_moments(batches: Iterable[Batch], samples: int) -> Moments:
    sums, squares, traces = np.zeros(samples), np.zeros(samples), 0
    for batch in batches:
        first = 0
        for block in batch:
            # Exact, while a batch has at most 2^14 traces.
            rows, span = block.astype(np.float32), slice(first, first + len(block))
            sums[span] += rows @ np.ones(rows.shape[1], np.float32)
            squares[span] += np.vecdot(rows, rows)
            first = span.stop
        traces += block.shape[1]
    return Moments(sums / traces, squares / traces, traces)


def product_moments(batches: Iterable[Batch], means: Floats, order: int) -> list[Moments]:
    """At order 2, one matrix of all pairs. At order 3, for each sample, the pairs from it on.

    Give both classes the same `means`. Centring each on its own adds an error that t does not
    allow for, which at order 3 raises false alarms on samples with two values.
    """
    sizes = [len(means)] if order == 2 else range(len(means), 0, -1)
    sums, squares = ([np.zeros((size, size), np.float32) for size in sizes] for _ in range(2))
    traces = 0
    for batch in batches:
        centred = np.concatenate([*batch], dtype=np.float32)
        centred -= means.astype(np.float32)[:, None]
        traces += centred.shape[1]
        _add_products(sums, centred, order)
        _add_products(squares, np.square(centred, out=centred), order)
    for total in (*sums, *squares):
        total /= traces
    return [Moments(mean, square, traces) for mean, square in zip(sums, squares, strict=True)]


def _add_products(totals: list[NDArray[np.float32]], rows: NDArray[np.float32], order: int) -> None:
    for first, total in enumerate(totals):
        tail = rows[first:]
        total += (tail if order == 2 else tail * rows[first]) @ tail.T


def sample_peaks(fixed: Moments, random: Moments) -> Peaks:
    t = np.abs(welch(fixed, random), dtype=np.float64)
    return Peaks(t, np.arange(len(t))[:, None])


def product_peaks(fixed: list[Moments], random: list[Moments], order: int) -> Peaks:
    samples = len(fixed[0].mean)
    peaks = Peaks(np.zeros(samples), np.zeros((samples, order), np.intp))
    for first, pair in enumerate(zip(fixed, random, strict=True)):
        t = np.abs(welch(*pair))
        rows = np.arange(first, samples)
        columns = [np.full_like(rows, first), rows, first + t.argmax(axis=1)]
        best, members = t.max(axis=1), np.stack(columns[-order:], axis=1)
        if order == 3:  # The first sample is part of all these tests.
            best[0], members[0] = best.max(), members[best.argmax()]
        better = best > peaks.t[rows]
        peaks.t[rows[better]], peaks.members[rows[better]] = best[better], members[better]
    return peaks
