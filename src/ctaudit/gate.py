"""Combines the engines' answers into verdicts, and the verdicts into an exit status."""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from fnmatch import fnmatchcase

from ctaudit.config import Control, matches
from ctaudit.results import (
    Check,
    ControlOutcome,
    Finding,
    Kind,
    Property,
    Result,
    Run,
    Verdict,
    first_verdict,
)

_WORST_FIRST = (
    Verdict.LEAK,
    Verdict.DIFFERS,
    Verdict.ERROR,
    Verdict.UNKNOWN,
    Verdict.CLEAN,
    Verdict.PROVED,
    Verdict.SKIPPED,
)
# These engines see only the effect of a leak, whatever its kind.
_EFFECTS = (Kind.TIMING, Kind.POWER)


class Status(IntEnum):
    PASSED = 0
    FOUND = 1
    BROKEN = 2
    UNDECIDED = 3


def settle(checks: Sequence[Check], decides: Mapping[str, Property]) -> None:
    """Lets a proof of constant time overrule doubts, and alarms in the code that it covers."""
    rivals = [check for check in checks if decides[check.engine] is Property.CONSTANT_TIME]
    proof = next((check for check in rivals if check.verdict is Verdict.PROVED), None)
    if proof is None:
        return
    for check in rivals:
        for finding in check.findings:
            if _covers(proof, check.engine, finding):
                finding.dismissed_by = proof.engine
        is_dismissed = check.findings and all(finding.dismissed_by for finding in check.findings)
        if check.verdict is Verdict.UNKNOWN or is_dismissed:
            check.settled_by = proof.engine


def _covers(proof: Check, engine: str, finding: Finding) -> bool:
    if not finding.stack:
        return False
    innermost = finding.stack[0]
    if engine == "taint":
        ranges = proof.executed.get(innermost.object or "", [])
        return any(start <= (innermost.offset or -1) < end for start, end in ranges)
    # MemorySanitizer runs another binary, so only names carry over. Inlined ones share an offset.
    names = {frame.function for frame in finding.stack if frame.offset == innermost.offset}
    return engine == "msan" and not names.isdisjoint(proof.functions)


def combine(checks: Sequence[Check], decides: Mapping[str, Property]) -> Verdict:
    """Each property takes its first verdict, and the result its worst property."""
    standing = [check for check in checks if not check.settled_by]
    by_property = (
        first_verdict(check.verdict for check in standing if decides[check.engine] is wanted)
        for wanted in Property
    )
    return min(by_property, key=_WORST_FIRST.index)


def finds(check: Check, kind: Kind) -> bool:
    return any(finding.kind in (kind, *_EFFECTS) for finding in check.findings)


def apply_controls(result: Result, controls: Sequence[Control]) -> list[ControlOutcome]:
    """Marks a result that is meant to leak, and says whether each named engine saw it."""
    name = result.target
    if name is None:
        return []
    own = [c for c in controls if any(matches(name, pattern) for pattern in c.target)]
    result.control = bool(own)
    return [
        ControlOutcome(
            target=name,
            engine=check.engine,
            build=result.build(),
            kind=control.kind,
            built_in=False,
            seen=finds(check, control.kind),
        )
        for control in own
        if any(names_build(pattern, result.build()) for pattern in control.builds)
        for check in result.checks
        if check.engine in control.engines and check.verdict not in (Verdict.SKIPPED, Verdict.ERROR)
    ]


def names_build(pattern: str, build: str) -> bool:
    """Each word of the pattern must match a word of the build: "gcc", "O0" or "clang* -O2"."""
    words = [word.lstrip("-") for word in build.split()]
    return all(any(fnmatchcase(w, part.lstrip("-")) for w in words) for part in pattern.split())


def exit_status(run: Run) -> Status:
    return min(_faults(run), default=Status.PASSED)


def _faults(run: Run) -> Iterator[Status]:
    if not all(control.seen for control in run.controls):
        yield Status.FOUND
    if not run.results:
        yield Status.BROKEN
    for result in run.results:
        verdicts = {result.verdict, *(check.verdict for check in result.checks)}
        if result.verdict in (Verdict.LEAK, Verdict.DIFFERS) and not result.control:
            yield Status.FOUND
        if Verdict.ERROR in verdicts:
            yield Status.BROKEN
        if result.verdict in (Verdict.UNKNOWN, Verdict.SKIPPED) or missing_engines(run, result):
            yield Status.UNDECIDED


def missing_engines(run: Run, result: Result) -> list[Check]:
    """The checks that could not run although their engine was asked for by name."""
    return [
        check
        for check in result.checks
        if check.reason == "unavailable" and check.engine in run.required_engines
    ]
