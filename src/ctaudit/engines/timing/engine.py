"""dudect's method: times CT_RUN on the real CPU, with fixed secrets against random ones."""

from __future__ import annotations

import random
import time
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ctaudit.engines.base import Engine, Skip
from ctaudit.execution.dry_run import DryRun
from ctaudit.execution.findings import source_line
from ctaudit.execution.session import Outcome, Style, Target
from ctaudit.model.results import Check, Finding, Kind, Verdict

if TYPE_CHECKING:
    from ctaudit.engines.timing.paired import Pairs
    from ctaudit.engines.timing.sequence import Evidence, Look, Request

# Enough that a secret of one bit differs in some run; one run settles nearly every target.
_CLASS_RUNS = (1, 6, 40)
_DECOY_PAIRS = {"confirm": 1, "confirm deeply": 8}
_DOUBTS = {
    "too slow": "too slow to confirm an alarm; raise --timeout",
    "repeats": "an alarm repeats, but not once the traces of set-up are wiped out; "
    "run the other engines on this target",
    "faint": "an alarm is faint enough to come from set-up, whose time depends on the class; "
    "make set-up take the same steps in both classes",
    "clock": "the time differs, but by no larger a share than that of a plain copy on this CPU, "
    "whose clock follows the data; run `prove` on this target, or time less of it",
}


class _UnfinishedError(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


@dataclass(frozen=True)
class Classes:
    """What sets a target's two classes apart."""

    chosen_by_target: bool
    differing: list[str]
    # Secrets that hold the same bytes in both, so that no time can tell of them.
    alike: list[str]

    def blind_spot(self) -> str | None:
        if self.chosen_by_target:
            if self.differing:
                return None
            return (
                "every marked buffer holds the same bytes for both values of ct_class(); "
                "prepare different inputs, and call ct_classify on what differs"
            )
        if self.differing and not self.alike:
            return None
        names = ", ".join(f"`{name}`" for name in self.alike) or "every secret"
        return (
            f"both timing classes hold the same bytes in {names}; fill a secret with ct_secret, "
            "derive it from one that is and call ct_classify, or choose its value by ct_class()"
        )


class Timing(Engine):
    name = "timing"
    control = ("branch", Kind.TIMING)
    exclusive = True
    repeats = False

    @classmethod
    def cannot_check(cls, dry_run: DryRun) -> Skip | None:
        if dry_run.target.style is Style.WHOLE:
            return Skip("inapplicable", "a program's main runs once, on inputs of its own")
        return super().cannot_check(dry_run)

    def check(self, target: Target) -> Check:
        try:
            check = self._judge(target)
        except _UnfinishedError as error:
            check = self.unfinished(error.outcome)
        check.cpu_features = self.session.cpu_features
        return check

    def _judge(self, target: Target) -> Check:
        from ctaudit.engines.timing.sequence import investigate

        classes = self._compare_classes(target)
        blind_spot = classes.blind_spot()
        if blind_spot and not classes.differing and not classes.chosen_by_target:
            return self.unknown(blind_spot)
        seeds = random.Random(f"{self.options.seed} {target.name}")
        evidence = investigate(partial(self._sample, target, classes, seeds), self.options.timeout)
        check = conclude(evidence, classes)
        for finding in check.findings:
            if target.file:
                finding.file, finding.line = self.session.locator.relative(target.file), target.line
            finding.function = target.name.partition("/")[0]
            finding.source = source_line(self.session.program.folder, finding)
        return check

    def _run(self, mode: str, target: Target, **options: int | str) -> Outcome:
        outcome = self.session.run(mode, target, **options)
        if not outcome.is_done():
            raise _UnfinishedError(outcome)
        return outcome

    def _compare_classes(self, target: Target) -> Classes:
        run = partial(self._run, "classes", target, seed=self.options.seed)
        chosen = any(run(class_bit=bit).first("asked") for bit in (0, 1))
        deadline = time.monotonic() + self.options.timeout / 8
        for runs in _CLASS_RUNS:
            first, second = (
                {
                    (mark["name"], mark["role"]): mark["digest"]
                    for mark in run(class_bit=bit, runs=runs, target_chooses=int(chosen)).all(
                        "mark"
                    )
                }
                for bit in (0, 1)
            )
            classes = _classes(chosen, first, second)
            if not classes.blind_spot() or time.monotonic() > deadline:
                break
        return classes

    def _sample(
        self, target: Target, classes: Classes, seeds: random.Random, request: Request
    ) -> Pairs:
        from ctaudit.engines.timing.paired import BATCH, Pairs
        from ctaudit.engines.timing.sequence import FEWEST_PAIRS

        stage = request.stage
        event = self._run(
            "timing",
            target,
            cache=stage.cache,
            secret=stage.secret,
            public=stage.public,
            # A confirmation has the same fixed values as its alarm, and fresh coins.
            values=random.Random(f"{self.options.seed} {target.name} {stage}").getrandbits(63),
            seed=seeds.getrandbits(63),
            target_chooses=int(classes.chosen_by_target),
            decoy=_DECOY_PAIRS.get(request.purpose, 0),
            set_up=int(request.purpose == "set-up"),
            copy=int(request.purpose == "copy"),
            pairs=request.pairs,
            least=FEWEST_PAIRS,
            batch=BATCH,
            soft_ms=int(1000 * request.soft_seconds),
            hard_ms=int(1000 * request.hard_seconds),
        ).only("pairs")
        return Pairs.from_run_order(bytes.fromhex(event["ticks"]), bytes.fromhex(event["first"]))


_Digests = dict[tuple[str, str], str]


def _classes(chosen: bool, first: _Digests, second: _Digests) -> Classes:
    roles = ("secret", "classified", "public") if chosen else ("secret", "classified")
    marks = [mark for mark in first | second if mark[1] in roles]
    differing = [mark for mark in marks if first.get(mark) != second.get(mark)]
    # A seed may be wiped once a classified key has been derived from it.
    has_derived = any(role == "classified" for _, role in differing)
    alike = [m for m in marks if m not in differing and not (has_derived and m[1] == "secret")]
    return Classes(
        chosen,
        list(dict.fromkeys(name for name, _ in differing)),
        list(dict.fromkeys(name for name, _ in alike)),
    )


def conclude(evidence: Evidence, classes: Classes) -> Check:
    """The verdict. A finding still lacks its place."""
    if evidence.leak:
        detail = _describe(evidence.leak, classes)
        finding = Finding(kind=Kind.TIMING, secrets=classes.differing, detail=detail)
        check = Check(engine=Timing.name, verdict=Verdict.LEAK, findings=[finding])
    elif evidence.unsettled:
        alarm = _describe(evidence.unsettled, classes)
        check = Timing.unknown(f"{_DOUBTS[str(evidence.doubt)]} ({alarm})")
    elif not evidence.quiet:
        check = Timing.unknown("too slow: too few pairs to see any leak; raise --timeout")
    elif blind_spot := classes.blind_spot():
        check = Timing.unknown(blind_spot)
    else:
        check = Check(engine=Timing.name, verdict=Verdict.CLEAN, scope=_scope(evidence, classes))
    if evidence.unconfirmed:
        alarms = "; ".join(_describe(look, classes) for look in evidence.unconfirmed)
        check.detail = f"unconfirmed alarm, from noise or from the target's set-up: {alarms}"
    check.measurements = evidence.figures()
    return check


def _describe(look: Look, classes: Classes) -> str:
    stage = look.request.stage
    subject = "class 0" if classes.chosen_by_target else f"the fixed secret ({stage.secret})"
    effect = f"takes {abs(look.shift):.1f} ticks {'more' if look.shift > 0 else 'less'}"
    if abs(look.scores["spread"]) == look.z:
        effect += f" and varies {'more' if look.scores['spread'] > 0 else 'less'}"
    return (
        f"{subject} {effect}, in cache mode {stage.cache}: "
        f"z = {look.z:.1f}, Welch t = {look.welch_t:.1f}, {len(look.pairs):,} pairs"
    )


def _scope(evidence: Evidence, classes: Classes) -> str:
    shifts = evidence.detectable_shifts()
    smallest = ", ".join(f"{ticks:,.10g} ticks ({cache})" for cache, ticks in shifts.items())
    values = dict.fromkeys(look.request.stage.secret for look in evidence.quiet)
    compared = (
        "the two classes of ct_class()"
        if classes.chosen_by_target
        else f"fixed ({', '.join(values)}) against random secrets"
    )
    pairs = sum(len(look.pairs) for look in evidence.quiet)
    cut = "" if evidence.is_complete() else "; the target is too slow for the later stages"
    return (
        f"{pairs:,} pairs of {compared} on this CPU; the smallest uniform shift that would have "
        f"shown is {smallest}; not rare slow paths{cut}"
    )
