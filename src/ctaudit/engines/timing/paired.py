"""Tests on pairs of times, one from each class, taken in an order that a fair coin chose.

If time does not depend on the class, swapping a pair's two times changes no probability. Each score
below only changes sign under that swap, so Hoeffding's inequality bounds z whatever the noise and
the drift: P(|z| > c) <= 2 exp(-c^2 / 2).
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]

SCORES = ("sign", "clipped", "spread")
# Pairs that share a median in the spread score.
BATCH = 128
_CLIP_QUANTILE = 0.9
_COPIES, _ALLOWED_MISSES = 10, 1
_PRECISION = 1.1


@dataclass(frozen=True)
class Pairs:
    """The times of class 0 and of class 1."""

    fixed: Times
    random: Times

    @classmethod
    def from_run_order(cls, ticks: bytes, first: bytes) -> Self:
        """Takes two 64-bit times for each pair as they ran, and one byte: the class run first."""
        times = np.frombuffer(ticks, "<u8").reshape(-1, 2).astype(np.float64)
        swapped = np.frombuffer(first, np.uint8) == 1
        times[swapped] = times[swapped, ::-1]
        return cls(times[:, 0], times[:, 1])

    def __len__(self) -> int:
        return len(self.fixed)

    def head(self, count: int) -> Self:
        return type(self)(self.fixed[:count], self.random[:count])

    def pooled(self) -> Times:
        return np.concatenate([self.fixed, self.random])


def timer_step(pairs: Pairs) -> float:
    """Some counters advance by tens of ticks at once, give or take a tick or two."""
    sizes = np.abs(pairs.fixed - pairs.random)
    beyond_jitter = sizes[sizes > 2]
    if beyond_jitter.size and beyond_jitter.min() >= 8:
        # Two classes that lie far apart say little about the step; their own gaps say more.
        gaps = np.diff(np.unique(pairs.pooled()))
        return float(gaps[gaps > 2].min(initial=beyond_jitter.min()))
    return float(max(1, np.gcd.reduce(sizes.astype(np.int64))))


def z_scores(pairs: Pairs) -> dict[str, float]:
    """Positive where the fixed class is slower or, for `spread`, further from the median."""
    differences = pairs.fixed - pairs.random
    scores = np.sign(differences), _clip(differences, timer_step(pairs)), _spread(pairs)
    return {name: _z(score) for name, score in zip(SCORES, scores, strict=True)}


def differs_beyond_rounding(pairs: Pairs, threshold: float) -> bool:
    """Like a z past the threshold, but deaf to what the counter's phase alone can do.

    The phase changes how a time is rounded to steps: its spread by a step, but not its mean.
    """
    scores = z_scores(pairs)
    fixed, random = (np.ptp(np.quantile(t, [0.1, 0.9])) for t in (pairs.fixed, pairs.random))
    is_wide = bool(abs(fixed - random) > 1.5 * timer_step(pairs))
    return abs(scores["clipped"]) > threshold or (is_wide and abs(scores["spread"]) > threshold)


def false_alarm_bound(threshold: float, looks: int) -> float:
    """The chance, at most, that any score passes the threshold in any look if nothing leaks."""
    return min(1.0, looks * len(SCORES) * 2 * math.exp(-(threshold**2) / 2))


def shift(pairs: Pairs) -> float:
    """How much slower the fixed class is: the mean difference, with outliers clipped."""
    return float(_clip(pairs.fixed - pairs.random, timer_step(pairs)).mean())


def detectable_shift(pairs: Pairs, threshold: float, seed: int) -> float | None:
    """The least uniform shift that alarms in 9 of 10 re-randomised copies of this sample.

    None if there are so few pairs that no shift would. It leaves the spread score out, and so errs
    on the large side.
    """
    if len(pairs) <= threshold**2:
        return None
    generator = np.random.default_rng(seed)
    step = timer_step(pairs)
    noise = (pairs.fixed - pairs.random) * generator.choice([-1.0, 1.0], (_COPIES, len(pairs)))
    rounding = generator.random(noise.shape)

    def is_seen(ticks: float) -> bool:
        misses = 0
        for copy, dither in zip(noise, rounding, strict=True):
            shifted = copy + step * np.floor(ticks / step + dither)
            if _z(np.sign(shifted)) <= threshold and _z(_clip(shifted, step)) <= threshold:
                misses += 1
                if misses > _ALLOWED_MISSES:
                    return False
        return True

    low, high = step / len(pairs), float(np.abs(noise[0]).max()) + 2 * step
    while high > low * _PRECISION:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_seen(middle) else (middle, high)
    return high


def _z(scores: Times) -> float:
    energy = float(np.square(scores).sum())
    return float(scores.sum()) / math.sqrt(energy) if energy else 0.0


def _clip(differences: Times, step: float) -> Times:
    rank = int(_CLIP_QUANTILE * (len(differences) - 1))
    limit = max(float(np.partition(np.abs(differences), rank)[rank]), step)
    return np.clip(differences, -limit, limit)


def _spread(pairs: Pairs) -> Times:
    both = np.stack([pairs.fixed, pairs.random], axis=1)
    medians = [np.median(both[start : start + BATCH]) for start in range(0, len(both), BATCH)]
    distances = np.abs(both - np.repeat(medians, BATCH)[: len(both), None])
    return np.asarray(np.sign(distances[:, 0] - distances[:, 1]))
