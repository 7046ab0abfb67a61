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
# A leak whose expected t is this far above the limit is found 49 times in 50.
_RELIABLE_MARGIN = 2.1
# Simulated samples may be constant. This keeps t finite, and rounding from raising an alarm.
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


def fewest_bits(order: int, traces: int, limit: float) -> int:
    """How wide a secret in 32-bit Boolean shares must be for its leak to be found reliably.

    Each bit moves the centred product by 2^-order, against a deviation of 8^(order / 2).
    """
    t_per_bit = math.sqrt(traces / 2 / 32**order)
    return math.ceil((limit + _RELIABLE_MARGIN) / t_per_bit)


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
    sums, squares = (_no_products(len(means), order) for _ in range(2))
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


def _no_products(samples: int, order: int) -> list[NDArray[np.float32]]:
    sizes = [samples] if order == 2 else range(samples, 0, -1)
    return [np.zeros((size, size), np.float32) for size in sizes]


def _add_products(totals: list[NDArray[np.float32]], rows: NDArray[np.float32], order: int) -> None:
    for first, total in enumerate(totals):
        tail = rows[first:]
        total += (tail if order == 2 else tail * rows[first]) @ tail.T


def sample_peaks(fixed: Moments, random: Moments) -> Peaks:
    t = np.abs(welch(fixed, random), dtype=np.float64)
    return Peaks(t, np.arange(len(t))[:, None])


def product_peaks(fixed: list[Moments], random: list[Moments], order: int) -> Peaks:
    t = (np.abs(welch(*pair)) for pair in zip(fixed, random, strict=True))
    return _strongest(t, len(fixed[0].mean), order)


def paired_peaks(batches: Iterable[Batch], means: Floats, order: int) -> Peaks:
    """Of the covariance of each statistic between neighbouring traces, which share a secret.

    It equals the variance, over all secrets, of the statistic's mean. So it is zero exactly if no
    fixed secret would leak, and needs no lucky choice of one.
    """
    if order == 1:
        t = _paired_samples(batches, means).astype(np.float64)
        return Peaks(t, np.arange(len(means))[:, None])
    singles, sums, squares = (_no_products(len(means), order) for _ in range(3))
    pairs = 0
    for batch in batches:
        centred, joint = _pair_up(np.concatenate([*batch]), means)
        pairs += joint.shape[1]
        _add_products(singles, centred, order)
        _add_products(sums, joint, order)
        _add_products(squares, np.square(joint, out=joint), order)
    totals = zip(singles, sums, squares, strict=True)
    return _strongest((_covariance_t(a, b, c, pairs) for a, b, c in totals), len(means), order)


def _paired_samples(batches: Iterable[Batch], means: Floats) -> Floats:
    singles, sums, squares = np.zeros((3, len(means)))
    pairs = 0
    for batch in batches:
        first = 0
        for block in batch:
            span = slice(first, first + len(block))
            centred, joint = _pair_up(block, means[span])
            singles[span] += centred @ np.ones(centred.shape[1], np.float32)
            sums[span] += joint @ np.ones(joint.shape[1], np.float32)
            squares[span] += np.vecdot(joint, joint)
            first = span.stop
        pairs += joint.shape[1]
    return _covariance_t(singles, sums, squares, pairs)


def _pair_up(rows: NDArray[np.uint8], means: Floats) -> tuple[Floats, Floats]:
    """The centred traces without an odd last one, and the product of each two."""
    centred = rows[:, : rows.shape[1] & -2].astype(np.float32)
    centred -= means.astype(np.float32)[:, None]
    return centred, centred[:, ::2] * centred[:, 1::2]


def _covariance_t(singles: Floats, sums: Floats, squares: Floats, pairs: int) -> Floats:
    """One-sided: no leak makes it negative, but rare events that never coincide do."""
    joint = Moments(sums / pairs, squares / pairs, pairs)
    covariance = joint.mean - (singles / (2 * pairs)) ** 2
    t: Floats = np.maximum(covariance, 0) / np.sqrt(joint.variance_of_mean())
    return t


def _strongest(matrices: Iterable[Floats], samples: int, order: int) -> Peaks:
    peaks = Peaks(np.zeros(samples), np.zeros((samples, order), np.intp))
    for first, t in enumerate(matrices):
        rows = np.arange(first, samples)
        columns = [np.full_like(rows, first), rows, first + t.argmax(axis=1)]
        best, members = t.max(axis=1), np.stack(columns[-order:], axis=1)
        if order == 3:  # The first sample is part of all these tests.
            best[0], members[0] = best.max(), members[best.argmax()]
        better = best > peaks.t[rows]
        peaks.t[rows[better]], peaks.members[rows[better]] = best[better], members[better]
    return peaks
