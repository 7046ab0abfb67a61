"""A run as a job summary in GitHub's Markdown: the verdict, then what needs attention."""

from collections.abc import Iterator
from pathlib import Path

from ctaudit.model import gate
from ctaudit.model.results import Run
from ctaudit.report import calls, changes, coverage, declassified, matrix, rerun, summary, wording
from ctaudit.report.matrix import State
from ctaudit.report.text import markdown_block, markdown_code, markdown_table, shortened, some

_LISTED = 20
# GitHub drops a step's summary if it is over 1 MiB.
_MAX_BYTES = 1_000_000


def render(run: Run) -> str:
    head = f"## ctaudit: {summary.headline(run)}\n\n{summary.tally(run).capitalize()}."
    text = "\n\n".join([head, *_blocks(run)]) + "\n"
    if len(text.encode()) <= _MAX_BYTES:
        return text
    return f"{head} The details are too long to show here.\n"


def _blocks(run: Run) -> Iterator[str]:
    findings = summary.merge_findings(run)
    yield from _section(
        "Findings", [_finding(m) for m in findings if m.fails() and not m.is_drawn()]
    )
    drawn = [_finding(merged) for merged in findings if merged.is_drawn()]
    yield from _section(f"{summary.DRAWN_TITLE}\n\n{summary.DRAWN_MEANING}", drawn)
    if any(merged.fails() and merged.uncovered() for merged in findings):
        command = markdown_code(rerun.update_command(run, Path("results.json")))
        yield f"If what the baseline does not cover may leak, run {command} on this run's JSON."
    yield from _section("Errors and doubts", list(map(_problem, summary.problems(run))))
    unseen = [f"{wording.of_unseen(c)} ({c.build})" for c in run.controls if not c.seen]
    yield from _section("Controls not seen", _items(unseen))
    loose_ends = summary.loose_ends(run, with_controls=False)
    yield from _section("Other doubts", list(map(_problem, loose_ends)))
    stale = list(map(wording.of_entry, gate.stale_entries(run)))
    yield from _section("Stale baseline entries", _items(stale))
    changed = [f"{g.change.what}: {g.text(some(g.targets))}" for g in changes.grouped(run.changes)]
    yield from _section("Changes", _items(changed))
    accepted = [_finding(m) for m in findings if m.finding.accepted and not m.expected]
    yield from _section("Accepted findings", accepted)
    yield from _section("Declassified values", _items([*declassified.lines(run)]))
    yield from _section("Proved calls", list(map(_calls, calls.proved(run))))
    yield from _section("Checked", [_harnesses(run)] if run.results else [])
    yield from _section("Not checked", _items(coverage.gaps(run)))
    facts = {"ctaudit": run.version, "tier": run.tier, "commit": run.commit, "CPU": run.cpu}
    yield ", ".join(f"{name} {markdown_code(value)}" for name, value in facts.items() if value)


def _section(title: str, entries: list[str]) -> Iterator[str]:
    if entries:
        yield f"### {title}"
        yield from entries[:_LISTED]
    if len(entries) > _LISTED:
        yield f"And {len(entries) - _LISTED} more, which the full report lists."


def _items(lines: list[str]) -> list[str]:
    return [f"- {markdown_code(shortened(line, 400))}" for line in dict.fromkeys(lines)]


def _finding(merged: summary.Merged) -> str:
    title = f"**{merged.finding.kind}** at {markdown_code(merged.finding.place())}"
    return f"{title}\n{markdown_block(wording.of_finding(merged))}"


def _calls(group: calls.Proved) -> str:
    lines = "\n".join(f"{call.place()}: {shortened(call.callee, 400)}" for call in group.calls)
    return f"In {markdown_code(group.title())}\n{markdown_block(lines)}"


def _problem(problem: summary.Problem) -> str:
    title = f"**{problem.verdict}** in {markdown_code(problem.file)}"
    return f"{title}\n{markdown_block(wording.of_problem(problem))}"


def _harnesses(run: Run) -> str:
    """Counts results as the page's matrix shows them."""
    rows = []
    for table in matrix.tables(run):
        cells = table.cells()
        answers = (answer for cell in cells for answer in cell.by_engine.items())
        engines = dict.fromkeys(name for name, state in answers if state is not State.SKIPPED)
        states = matrix.worst_first(cell.state for cell in cells)
        rows.append(
            [
                markdown_code(": ".join(filter(None, (table.suite, table.file)))),
                ", ".join(map(markdown_code, engines)),
                str(len({cell.result.target for cell in cells if cell.result.target})),
                str(len(table.builds)),
                ", ".join(f"{count:,} {state.label}" for state, count in states.items()),
            ]
        )
    return markdown_table(["Harness", "Engines", "Targets", "Builds", "Results"], rows, range(2, 4))
