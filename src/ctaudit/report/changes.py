"""What changed between two runs. A finding that only moved to another line is the same finding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, get_args

from ctaudit.model.results import Change, Check, Finding, Result, Run, Verdict
from ctaudit.report.summary import FOUND

_What = Literal["new finding", "finding gone", "verdict", "target added", "target removed"]
_Difference = tuple[_What, str | None, str | None]
_Identity = tuple[str | None, ...]
_DECIDED = (*FOUND, Verdict.PROVED, Verdict.CLEAN)


@dataclass
class Group:
    """One change, with every target that shows it in the same builds."""

    change: Change
    targets: list[str] = field(default_factory=list)

    def text(self, targets: str) -> str:
        values = " -> ".join(filter(None, (self.change.before, self.change.after)))
        return f"{targets}: {values} ({', '.join(self.change.builds)})"


def compare(run: Run, earlier: Run) -> list[Change]:
    homonyms = _homonyms(run) | _homonyms(earlier)
    new, old = _by_subject(run, homonyms), _by_subject(earlier, homonyms)
    builds: dict[tuple[str, _Difference], list[str]] = defaultdict(list)
    for subject in new | old:
        name, build = subject
        for difference in _differences(old.get(subject), new.get(subject)):
            builds[name, difference].append(build)
    changes = (
        Change(what=what, target=name, builds=each, before=before, after=after)
        for (name, (what, before, after)), each in builds.items()
    )
    return sorted(changes, key=lambda change: get_args(_What).index(change.what))


def grouped(changes: Iterable[Change]) -> list[Group]:
    groups: dict[object, Group] = {}
    for change in changes:
        key = change.what, change.before, change.after, *change.builds
        groups.setdefault(key, Group(change)).targets.append(change.target)
    return list(groups.values())


def describe(run: Run, file_name: str) -> str:
    known = [run.commit and f"commit {run.commit}", run.started, run.tier and f"tier {run.tier}"]
    details = ", ".join(filter(None, known))
    return f"{file_name} ({details})" if details else file_name


def _homonyms(run: Run) -> set[str]:
    """Names that stand for several targets. The others stay themselves when their file moves."""
    homes = defaultdict(set)
    for result in run.results:
        homes[result.target or result.file].add((result.suite, result.file))
    return {name for name, each in homes.items() if len(each) > 1}


def _by_subject(run: Run, homonyms: set[str]) -> dict[tuple[str, str], Result]:
    results = {}
    for result in run.results:
        name = result.target or result.file
        if name in homonyms:
            name += f" ({', '.join(filter(None, (result.suite, result.file)))})"
        results[name, result.build()] = result
    return results


def _differences(old: Result | None, new: Result | None) -> Iterator[_Difference]:
    if old and new:
        yield from _verdicts(old, new)
    elif new:
        yield "target added", None, _verdict(new)
    elif old:
        yield "target removed", _verdict(old), None
    if new is None:
        return
    before, after = _findings(old.checks if old else []), _findings(new.checks)
    for finding in _surplus(after, before):
        yield "new finding", None, _finding(finding) + " (on purpose)" * new.control
    # A finding is not gone just because the engine that found it no longer looks.
    thorough = {c.engine for c in new.checks if c.verdict in _DECIDED and not c.incomplete}
    sought = _findings(c for c in (old.checks if old else []) if c.engine in thorough)
    for finding in _surplus(sought, after):
        yield "finding gone", _finding(finding), None


def _verdicts(old: Result, new: Result) -> Iterator[_Difference]:
    has_changed = _verdict(old) != _verdict(new)
    if has_changed:
        yield "verdict", _verdict(old), _verdict(new)
    before, after = ({c.engine: c.verdict for c in each.checks} for each in (old, new))
    for engine in before | after:
        pair = before.get(engine, "not run"), after.get(engine, "not run")
        is_idle = [verdict in ("not run", Verdict.SKIPPED) for verdict in pair]
        if pair[0] != pair[1] and not all(is_idle) and (any(is_idle) or not has_changed):
            yield "verdict", f"{engine}: {pair[0]}", f"{engine}: {pair[1]}"


def _verdict(result: Result) -> str:
    if result.verdict not in FOUND:
        return str(result.verdict)
    return result.verdict + (" (on purpose)" if result.control else " (accepted)" * result.accepted)


def _findings(checks: Iterable[Check]) -> dict[_Identity, list[Finding]]:
    """The same text may leak on several lines of a function, so each identity lists its lines."""
    lines: dict[_Identity, dict[int, Finding]] = defaultdict(dict)
    for finding in (f for check in checks for f in check.findings if not f.dismissed_by):
        lines[_identity(finding)].setdefault(finding.line or 0, finding)
    return {identity: [each[line] for line in sorted(each)] for identity, each in lines.items()}


def _identity(finding: Finding) -> _Identity:
    if finding.source:
        return finding.kind, finding.function, "".join(finding.source.split())
    return finding.kind, finding.function or finding.file or finding.place()


def _surplus(
    these: dict[_Identity, list[Finding]], those: dict[_Identity, list[Finding]]
) -> Iterator[Finding]:
    for identity, findings in these.items():
        others = [finding.line for finding in those.get(identity, [])]
        yield from sorted(findings, key=lambda finding: finding.line not in others)[len(others) :]


def _finding(finding: Finding) -> str:
    inside = f" in {finding.function}" if finding.function else ""
    return f"{finding.kind} at {finding.place()}{inside}" + " (accepted)" * bool(finding.accepted)
