"""The timing test as a whole: which samples to take, and what they add up to."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from ctaudit.engines.timing import paired, plots, welch
from ctaudit.engines.timing.paired import Pairs

THRESHOLD = 5.0
CONFIRMATIONS = 3
# The sign test cannot pass the threshold with 25 pairs, and needs room for noise.
FEWEST_PAIRS = 64
# The part of the budget after which a stage makes do with the pairs that it has.
_STAGE_SHARE = 1 / 20
# A decoy leaves a trace of set-up's residue. Below this z per root of the pairs, that may be all.
_RESIDUE_LIMIT = 0.2
# No larger share of the time is put down to the CPU's clock, whatever a copy shows.
_CLOCK_LIMIT = 0.002
_COPY_PAIRS = 32000

Value = Literal["zeros", "ones", "arbitrary"]
Purpose = Literal["search", "confirm", "confirm deeply", "repeat", "set-up", "copy"]
Doubt = Literal["too slow", "repeats", "faint", "clock"]


@dataclass(frozen=True)
class Stage:
    cache: Literal["warm", "flush", "sweep", "half-flush", "sparse-flush"]
    secret: Value
    public: Value
    pairs: int


# A slow target gets only the first few. Zeros against zeros makes a comparison run to its end, and
# sends every look-up to one line; other values show what a zero operand would hide.
STAGES = (
    Stage("warm", "zeros", "zeros", 4000),
    Stage("half-flush", "zeros", "arbitrary", 1500),
    Stage("sparse-flush", "zeros", "arbitrary", 4000),
    Stage("half-flush", "arbitrary", "arbitrary", 1500),
    Stage("flush", "zeros", "zeros", 500),
    Stage("sweep", "ones", "arbitrary", 4000),
    Stage("warm", "arbitrary", "arbitrary", 4000),
    Stage("warm", "zeros", "arbitrary", 32000),
    # Some dividers save only a cycle, and only on a dividend of zero.
    Stage("warm", "zeros", "zeros", 32000),
)


@dataclass(frozen=True)
class Request:
    """One sample, from a fresh process. After `soft_seconds` it may stop at FEWEST_PAIRS."""

    stage: Stage
    pairs: int
    soft_seconds: float
    hard_seconds: float
    # "confirm" keeps what set-up leaves in caches and predictors out of the times, "repeat" does
    # not, and "set-up" times all of the target but CT_RUN. "copy" times a plain copy in its place.
    purpose: Purpose = "search"


@dataclass(frozen=True)
class Look:
    request: Request
    pairs: Pairs

    @cached_property
    def scores(self) -> dict[str, float]:
        return paired.z_scores(self.pairs)

    @cached_property
    def z(self) -> float:
        return max(map(abs, self.scores.values()))

    @cached_property
    def welch_t(self) -> float:
        return welch.cropped_t(self.pairs)

    @cached_property
    def shift(self) -> float:
        return paired.shift(self.pairs)

    @cached_property
    def share(self) -> float:
        """The shift as a signed part of the usual time."""
        return self.shift / max(float(np.median(self.pairs.pooled())), 1)

    @cached_property
    def detectable_shift(self) -> float:
        """Rounded up to two figures."""
        ticks = paired.detectable_shift(self.pairs, THRESHOLD, seed=len(self.pairs))
        assert ticks, "a look has at least FEWEST_PAIRS pairs"
        places = 1 - math.floor(math.log10(ticks))
        return round(math.ceil(ticks * 10.0**places) / 10.0**places, places)

    def figures(self) -> dict[str, Any]:
        stage = self.request.stage
        return {
            "cache": stage.cache,
            "secret": stage.secret,
            "public": stage.public,
            "purpose": self.request.purpose,
            "pairs": len(self.pairs),
            "z": {name: round(z, 2) for name, z in self.scores.items()},
            "welch_t": round(self.welch_t, 2),
            "shift": round(self.shift, 2),
        }


@dataclass
class Evidence:
    looks: list[Look] = field(default_factory=list)
    # The look that confirmed an alarm.
    leak: Look | None = None
    unconfirmed: list[Look] = field(default_factory=list)
    # An alarm that could be neither confirmed nor explained, and why.
    unsettled: Look | None = None
    doubt: Doubt | None = None
    # For each stage that found nothing, the look that says so.
    quiet: list[Look] = field(default_factory=list)

    def is_complete(self) -> bool:
        return len(self.quiet) == len(STAGES)

    def detectable_shifts(self) -> dict[str, float]:
        """For each cache mode, a shift that would have been seen with any of its fixed values."""
        by_size = sorted(self.quiet, key=lambda look: len(look.pairs))
        largest = {replace(look.request.stage, pairs=0): look for look in by_size}
        shifts: dict[str, float] = {}
        for stage, look in largest.items():
            shifts[stage.cache] = max(shifts.get(stage.cache, 0), look.detectable_shift)
        return dict(sorted(shifts.items(), key=lambda item: item[1]))

    def figures(self) -> dict[str, Any]:
        if not self.looks:
            return {}
        shown = self.leak or self.unsettled or max(self.quiet, key=lambda look: look.z)
        shifts = {} if self.leak or self.unsettled else self.detectable_shifts()
        return {
            "welch_t": round(shown.welch_t, 2),
            "z": round(shown.z, 2),
            "threshold": THRESHOLD,
            "false_alarm_bound": float(f"{paired.false_alarm_bound(THRESHOLD, len(STAGES)):.1e}"),
            "pairs": sum(len(look.pairs) for look in self.looks),
            "detectable_shift": min(shifts.values(), default=None),
            "detectable_shifts": shifts,
            "unconfirmed_alarms": len(self.unconfirmed),
            "stages": [look.figures() for look in self.looks],
            "shown_stage": next(i for i, look in enumerate(self.looks) if look is shown),
            "histogram": plots.histogram(shown.pairs),
            "t_by_pairs": plots.t_by_pairs(shown.pairs),
        }


Sampler = Callable[[Request], Pairs]


def investigate(
    sample: Sampler, seconds: float, clock: Callable[[], float] = time.monotonic
) -> Evidence:
    """Goes through the stages until one leaks. Their first samples share `seconds`."""
    evidence = Evidence()
    left = seconds
    for stage in STAGES:
        request = Request(stage, stage.pairs, min(left, seconds * _STAGE_SHARE), left)
        started = clock()
        look = Look(request, sample(request))
        left -= clock() - started
        if len(look.pairs) < FEWEST_PAIRS:
            break
        evidence.looks.append(look)
        if look.z > THRESHOLD:
            _confirm(sample, look, seconds, evidence)
        else:
            evidence.quiet.append(look)
        if evidence.leak or evidence.doubt == "too slow" or left <= 0:
            break
    return evidence


def _confirm(sample: Sampler, alarm: Look, seconds: float, evidence: Evidence) -> None:
    """Any score and either sign confirms: small cache effects differ from process to process."""
    request = Request(alarm.request.stage, 2 * len(alarm.pairs), seconds, seconds)

    def take(purpose: Purpose) -> Look:
        again = replace(request, purpose=purpose)
        evidence.looks.append(Look(again, sample(again)))
        return evidence.looks[-1]

    @cache
    def set_up_leaks() -> bool:
        # A leak in CT_RUN moves the counter's phase for whatever comes after it.
        return paired.differs_beyond_rounding(take("set-up").pairs, THRESHOLD)

    doubt: Doubt | None = None
    for _ in range(CONFIRMATIONS):
        look = take("confirm")
        if look.z > THRESHOLD:
            if look.z > _RESIDUE_LIMIT * math.sqrt(len(look.pairs)) or not set_up_leaks():
                if _may_be_clock(sample, look, evidence):
                    evidence.unsettled, evidence.doubt = look, "clock"
                else:
                    evidence.leak = look
                return
            look = take("confirm deeply")
            doubt = "faint" if look.z > THRESHOLD else doubt
        if len(look.pairs) < len(alarm.pairs):
            doubt = "too slow"
            break
    # Wiping out set-up's residue can wipe out a leak too. So was it set-up, or else chance?
    if not doubt and not set_up_leaks() and take("repeat").z > THRESHOLD:
        doubt = "repeats"
    if doubt:
        evidence.unsettled, evidence.doubt = alarm, doubt
    else:
        evidence.unconfirmed.append(alarm)
        evidence.quiet.append(look)


def _may_be_clock(sample: Sampler, look: Look, evidence: Evidence) -> bool:
    """Whether code that only moves the same two classes of data shifts as far, and the same way.

    Some CPUs slow their clock while they draw more power, as they do when more bits flip.
    """
    # Both scores test for a shift, but bursts of noise leave only the first.
    z = max(look.scores["sign"], look.scores["clipped"], key=abs)
    if abs(look.share) > _CLOCK_LIMIT or abs(look.scores["spread"]) > abs(z):
        return False
    stage = replace(look.request.stage, cache="warm")
    request = replace(look.request, stage=stage, pairs=_COPY_PAIRS, purpose="copy")
    copy = Look(request, sample(request))
    evidence.looks.append(copy)
    # The shift is z standard errors, and may be off by three of them.
    least = abs(look.share) * (1 - 3 / abs(z))
    is_alike = abs(copy.scores["clipped"]) > THRESHOLD and z * copy.share > 0
    return is_alike and least <= abs(copy.share)
