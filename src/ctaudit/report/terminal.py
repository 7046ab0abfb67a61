"""A run as a compiler would print it."""

import re
import sys
from collections.abc import Iterator, Sequence

from rich.text import Text

from ctaudit import gate
from ctaudit.report import changes, summary
from ctaudit.report.summary import Merged, Problem, some
from ctaudit.results import Counterexample, Finding, Result, Run, Verdict

_STYLES = {Verdict.ERROR: "bold red", Verdict.UNKNOWN: "bold yellow", Verdict.SKIPPED: "yellow"}
_CHANGES_LISTED = 20
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]")


def render(run: Run, verbose: bool) -> Iterator[Text]:
    """With `verbose`, also the findings that pass and one line for each check."""
    if verbose:
        yield from _checks(run)
    findings = summary.merge_findings(run)
    for merged in findings:
        if verbose or merged.fails():
            yield from _finding(merged)
    for problem in [*summary.problems(run), *summary.loose_ends(run, with_controls=verbose)]:
        yield from _problem(problem)
    for control in run.controls:
        if not control.seen:
            what = f"{control.engine} found no {control.kind} leak in {control.target}"
            yield _line(("control not seen: ", "bold red"), f"{what} ({control.build})")
    if run.compared_with:
        yield from _changes(run, verbose)
    for entry in gate.stale_entries(run):
        yield _line(("stale baseline entry: ", "yellow"), summary.entry_subject(entry))
    if accepted := summary.acceptances(findings):
        yield _line(("accepted: ", "cyan"), accepted, "" if verbose else "; -v gives the reasons")
    if cached := summary.reuse(run):
        yield _line(("cached: ", "dim"), cached)
    if notice := summary.saw_notice(run):
        yield _line(("note: ", "dim"), notice)
    if run.shard:
        part = f"{run.shard.number} of {run.shard.count}"
        yield _line(("shard: ", "yellow"), f"{part}; `ctaudit merge` judges the whole run")
    style = "bold green" if gate.exit_status(run) is gate.Status.PASSED else "bold red"
    yield _line((f"{summary.headline(run)}: ", style), summary.tally(run) or "no results")


def _problem(problem: Problem) -> Iterator[Text]:
    first, *rest = problem.reason.splitlines() or [""]
    style = _STYLES.get(problem.verdict, "")
    yield _line((f"{problem.file}: ", "bold"), (f"{problem.verdict}: ", style), first)
    yield from (_line(f"    {line}") for line in rest)
    if problem.targets:
        yield _field("targets", some(problem.targets))
    yield _field("builds", ", ".join(problem.builds))
    yield Text()


def _changes(run: Run, verbose: bool) -> Iterator[Text]:
    groups = changes.grouped(run.changes)
    yield _line(("changes" if groups else "no change", "bold"), f" since {run.compared_with}")
    shown = groups if verbose else groups[:_CHANGES_LISTED]
    for group in shown:
        what = group.change.what
        label = f"  {what}: ", "bold red" if what == "new finding" else "bold"
        targets = ", ".join(group.targets) if verbose else some(group.targets)
        yield _line(label, f"{targets}: {group.text()} ({', '.join(group.change.builds)})")
    if len(shown) < len(groups):
        yield _line(f"  and {len(groups) - len(shown)} more, which -v lists")
    yield Text()


def _finding(merged: Merged) -> Iterator[Text]:
    finding = merged.finding
    label = f"{finding.kind}: ", "bold red"
    if not merged.fails():
        label = "control: " if merged.expected else "accepted: ", "cyan"
    inside = f" (in {finding.function})" if finding.function else ""
    yield _line((f"{finding.place()}: ", "bold"), label, merged.message() + inside)
    if finding.source:
        yield _line((f"{finding.line or '':>9} | ", "dim"), finding.source)
    if finding.detail:
        yield _field("detail", finding.detail)
    if callers := finding.callers():
        yield _field("from", " < ".join(f"{c.function} ({c.place()})" for c in callers[:4]))
    if exposure := merged.exposure():
        yield _field("exposes", exposure)
    if finding.counterexample:
        yield from _counterexample(finding.counterexample)
    if finding.witness:
        first, second = finding.witness.runs
        yield _field("witness", f"one secret {first.shows}; another {second.shows}")
    yield _field("targets", some(merged.targets))
    yield _field("builds", ", ".join(merged.builds))
    yield _field("engines", ", ".join(merged.engines))
    if entry := finding.accepted:
        yield _field("reason", f"{summary.STATUSES[entry.status]}: {entry.reason}")
    else:
        yield _field("fix", merged.fix())
    yield Text()


def render_replay(
    result: Result, finding: Finding, shown: Sequence[str], repeats: bool
) -> Iterator[Text]:
    assert finding.witness
    title = f"{finding.kind} in {result.target} ({result.build()})"
    yield _line((f"{finding.place()}: ", "bold"), title)
    if finding.source:
        yield _line((f"{finding.line or '':>9} | ", "dim"), finding.source)
    yield _field(
        "at", f"{finding.witness.object}+{finding.witness.offset:#x}: {finding.instruction}"
    )
    first, second = finding.witness.runs
    pairs = list(zip(first.inputs, second.inputs, strict=False))
    for shared in (a for a, b in pairs if a == b and a.name):
        yield _field("both", f"{shared.name} = {_shortened(shared.bytes)}")
    for index, run in enumerate(finding.witness.runs):
        for own in (pair[index] for pair in pairs if pair[0] != pair[1]):
            yield _field(f"run {index + 1}", f"{own.name} = {_shortened(own.bytes)}")
        yield _field(f"run {index + 1}", f"execution {run.execution} {shown[index]}")
    yield _line(
        "the two runs part here" if repeats else ("the two runs no longer part", "bold yellow")
    )
    yield Text()


def _counterexample(example: Counterexample) -> Iterator[Text]:
    for given in (given for given in example.inputs if given.name):
        yield _field("input", f"{given.name} = {_shortened(given.bytes)}")
    start = summary.parting_byte(example)
    for side, digits in (("left", example.left), ("right", example.right)):
        yield _field(side, f"from byte {start}: " * bool(start) + _shortened(digits[2 * start :]))


def _shortened(digits: str) -> str:
    return digits if len(digits) <= 128 else f"{digits[:128]}... ({len(digits) // 2} bytes)"


def _checks(run: Run) -> Iterator[Text]:
    for result in run.results:
        yield _line(
            (f"{result.target or result.file} ", "bold"), f"({result.build()}): {result.verdict}"
        )
        for check in result.checks:
            more = check.scope or check.detail or (check.reason or "").partition("\n")[0]
            verdict = check.verdict + (
                f" (overruled by {check.settled_by})" * bool(check.settled_by)
            )
            verdict += " (cached)" * check.cached
            yield _field(check.engine, f"{verdict}: {more}" if more else verdict)
        yield from (_field("note", note) for note in result.notes)
    yield Text()


def _field(name: str, value: str) -> Text:
    return _line((f"{name:>9}: ", "dim"), value)


def _line(*parts: str | tuple[str, str]) -> Text:
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((_printable(text), style) for text, style in styled))


def _printable(text: str) -> str:
    """Source text and program output must neither steer the terminal nor fail to be encoded."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return _UNSAFE.sub("\ufffd", text).encode(encoding, "replace").decode(encoding)
