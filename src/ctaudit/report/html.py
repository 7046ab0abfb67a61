"""A run as one self-contained HTML page."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import jinja2

from ctaudit import gate
from ctaudit.report import summary
from ctaudit.results import Check, Result, Run, Verdict


@dataclass
class Row:
    """One target across its builds."""

    results: list[Result]

    def typical(self) -> Result:
        """The build whose cycles are shown."""
        return next((r for r in self.results if r.opt == "O2"), self.results[0])

    def builds_by_verdict(self, engine: str) -> dict[str, list[str]]:
        """An engine that decided some builds need not list those it does not apply to."""
        builds: dict[str, list[str]] = defaultdict(list)
        for result in self.results:
            for check in (check for check in result.checks if check.engine == engine):
                builds["overruled" if check.settled_by else check.verdict].append(result.build())
        if len(builds) > 1:
            builds.pop(Verdict.SKIPPED, None)
        return {
            verdict: builds[verdict] for verdict in (*Verdict, "overruled") if verdict in builds
        }

    def explanation(self, engine: str, verdict: str) -> str:
        if verdict == "overruled":
            return "its alarm or doubt is overruled by the proof"
        checks = (c for r in self.results for c in r.checks if c.engine == engine)
        return _explain(next(check for check in checks if check.verdict == verdict))

    def builds_with(self, *verdicts: str) -> list[str]:
        return list(dict.fromkeys(r.build() for r in self.results if r.verdict in verdicts))

    def depends_on_build(self) -> bool:
        leaking = set(self.builds_with("leak"))
        return bool(leaking and set(self.builds_with("clean", "proved")) - leaking)


@dataclass
class Table:
    title: str
    builds: list[str]
    engines: list[str]
    rows: list[Row]


def render(run: Run) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    tables = _tables(run)
    return environment.get_template("report.html").render(
        run=run,
        passed=gate.exit_status(run) is gate.Status.PASSED,
        headline=summary.headline(run),
        tally=summary.tally(run),
        findings=summary.merge_findings(run),
        problems=summary.problems(run),
        tables=tables,
        mixed=[row for table in tables for row in table.rows if row.depends_on_build()],
        skipped=summary.skipped(run),
        composed=summary.composed(run),
    )


def _tables(run: Run) -> list[Table]:
    grouped: dict[str, dict[str | None, list[Result]]] = defaultdict(dict)
    for result in run.results:
        grouped[result.file].setdefault(result.target, []).append(result)
    tables = []
    for title, rows in grouped.items():
        results = [result for row in rows.values() for result in row]
        builds = dict.fromkeys(result.build() for result in results)
        engines = dict.fromkeys(check.engine for result in results for check in result.checks)
        tables.append(Table(title, list(builds), list(engines), [*map(Row, rows.values())]))
    return tables


def _explain(check: Check) -> str:
    places = ", ".join(f"{finding.kind} at {finding.place()}" for finding in check.findings[:3])
    if "method" in check.measurements:
        return f"{check.scope}; by {check.measurements['method']} in {check.seconds:g} s"
    return check.scope or places or check.detail or check.reason or ""
