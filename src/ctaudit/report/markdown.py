"""A run as a job summary in GitHub's Markdown: the verdict, then what needs attention."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ctaudit import gate
from ctaudit.report import summary, wording
from ctaudit.report.text import markdown_block, markdown_code, markdown_table, shortened, some
from ctaudit.results import Result, Run, Verdict

_LISTED = 20
# GitHub drops a step's summary if it is over 1 MiB.
_MAX_BYTES = 1_000_000


def render(run: Run) -> str:
    text = "\n\n".join(_blocks(run)) + "\n"
    if len(text.encode()) <= _MAX_BYTES:
        return text
    return f"{_title(run)}\n\n{summary.tally(run)}. The details are too long to show here.\n"


def _title(run: Run) -> str:
    part = f" (shard {run.shard.number} of {run.shard.count})" if run.shard else ""
    return f"## ctaudit: {summary.headline(run)}{part}"


def _blocks(run: Run) -> Iterator[str]:
    yield _title(run)
    yield f"{summary.tally(run) if run.results else wording.NOTHING_CHECKED.capitalize()}."
    if run.narrowed:
        yield "The command line left out some of the suites or targets."
    findings = summary.merge_findings(run)
    yield from _section("Findings", [_finding(merged) for merged in findings if merged.fails()])
    yield from _section("Not checked", list(map(_problem, summary.problems(run))))
    unseen = [f"{wording.of_unseen(c)} ({c.build})" for c in run.controls if not c.seen]
    yield from _section("Controls not seen", _items(unseen))
    stale = list(map(wording.of_stale, gate.stale_entries(run)))
    yield from _section("Stale baseline entries", _items(stale))
    changes = [
        f"{c.what}: {c.target}: {' -> '.join(filter(None, (c.before, c.after)))} ({some(c.builds)})"
        for c in run.changes
    ]
    yield from _section("Changes", _items(changes))
    accepted = [_finding(m) for m in findings if m.finding.accepted and not m.expected]
    yield from _section("Accepted findings", accepted)
    if run.results:
        yield "### Checked"
        yield _suites(run)
    skipped = [f"{engine}, {n} times: {why}" for (engine, why), n in summary.skipped(run).items()]
    yield from _section("Checks left out", _items(skipped))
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


def _problem(problem: summary.Problem) -> str:
    title = f"**{problem.verdict}** in {markdown_code(problem.file)}"
    return f"{title}\n{markdown_block(wording.of_problem(problem))}"


def _suites(run: Run) -> str:
    suites: dict[str, list[Result]] = defaultdict(list)
    for result in run.results:
        suites[result.suite or result.file].append(result)
    rows = []
    for name, results in suites.items():
        checks = (check for result in results for check in result.checks)
        engines = dict.fromkeys(c.engine for c in checks if c.verdict is not Verdict.SKIPPED)
        statuses = Counter(gate.status_of(run, result) for result in results)
        rows.append(
            [
                markdown_code(name),
                ", ".join(map(markdown_code, engines)),
                str(len({(result.file, result.target) for result in results if result.target})),
                str(len({result.build() for result in results})),
                *(str(statuses[status] or "") for status in gate.Status),
            ]
        )
    head = ["Suite", "Engines", "Targets", "Builds", "Passed", "Failed", "Errors", "Undecided"]
    return markdown_table(head, rows, numeric=range(2, len(head)))
