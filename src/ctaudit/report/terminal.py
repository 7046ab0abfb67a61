"""A run as a compiler would print it."""

import re
from collections.abc import Iterator, Sequence

from rich.text import Text

from ctaudit import gate
from ctaudit.report.summary import Merged, headline, merge_findings, problems, tally
from ctaudit.results import Run, Verdict

_STYLES = {Verdict.ERROR: "bold red", Verdict.UNKNOWN: "bold yellow", Verdict.SKIPPED: "yellow"}
_LISTED = 8


def render(run: Run, verbose: bool) -> Iterator[Text]:
    """With `verbose`, also the leaks of controls and one line for each check."""
    if verbose:
        yield from _checks(run)
    for merged in merge_findings(run):
        if verbose or not merged.expected:
            yield from _finding(merged)
    for problem in problems(run):
        first, *rest = problem.reason.splitlines() or [""]
        yield _line(
            (f"{problem.file}: ", "bold"), (f"{problem.verdict}: ", _STYLES[problem.verdict]), first
        )
        yield from (_line(f"    {line}") for line in rest)
        if problem.targets:
            yield _field("targets", _some(problem.targets))
        yield _field("builds", ", ".join(problem.builds))
        yield Text()
    for control in run.controls:
        if not control.seen:
            what = f"{control.engine} found no {control.kind} leak in {control.target}"
            yield _line(("control not seen: ", "bold red"), f"{what} ({control.build})")
    style = "bold green" if gate.exit_status(run) is gate.Status.PASSED else "bold red"
    yield _line((f"{headline(run)}: ", style), tally(run))


def _finding(merged: Merged) -> Iterator[Text]:
    finding = merged.finding
    label = ("control: ", "cyan") if merged.expected else (f"{finding.kind}: ", "bold red")
    inside = f" (in {finding.function})" if finding.function else ""
    yield _line((f"{finding.place()}: ", "bold"), label, merged.message() + inside)
    if finding.source:
        yield _line((f"{finding.line:>9} | ", "dim"), finding.source)
    if finding.detail:
        yield _field("detail", finding.detail)
    if callers := finding.callers():
        yield _field("from", " < ".join(f"{c.function} ({c.place()})" for c in callers[:4]))
    yield _field("targets", _some(merged.targets))
    yield _field("builds", ", ".join(merged.builds))
    yield _field("engines", ", ".join(merged.engines))
    yield _field("fix", merged.fix())
    yield Text()


def _checks(run: Run) -> Iterator[Text]:
    for result in run.results:
        yield _line(
            (f"{result.target or result.file} ", "bold"), f"({result.build()}): {result.verdict}"
        )
        for check in result.checks:
            more = check.scope or check.detail or (check.reason or "").partition("\n")[0]
            yield _field(check.engine, f"{check.verdict}: {more}" if more else check.verdict)
        yield from (_field("note", note) for note in result.notes)
    yield Text()


def _field(name: str, value: str) -> Text:
    return _line((f"{name:>9}: ", "dim"), value)


def _line(*parts: str | tuple[str, str]) -> Text:
    """Source text and program output must not be able to steer the terminal."""
    styled = ((part, "") if isinstance(part, str) else part for part in parts)
    unsafe = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]")
    return Text.assemble(*((unsafe.sub("\ufffd", text), style) for text, style in styled))


def _some(names: Sequence[str]) -> str:
    more = len(names) - _LISTED
    return ", ".join(names[:_LISTED]) + (f" and {more} more" if more > 0 else "")
