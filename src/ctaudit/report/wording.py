"""Findings and faults in plain text, for the formats that CI systems read."""

from ctaudit.report.summary import Merged, Problem
from ctaudit.report.text import printable, shortened, some
from ctaudit.results import Acceptance, ControlOutcome

NOTHING_CHECKED = "no target was checked"


def of_finding(merged: Merged) -> str:
    """The first line can stand alone."""
    finding = merged.finding
    callers = (f"{c.function} ({c.place()})" for c in finding.callers()[:4])
    facts = {
        "source": finding.source,
        "detail": finding.detail,
        "from": " < ".join(callers),
        "exposes": merged.exposure(),
    }
    if finding.witness:
        first, second = finding.witness.runs
        facts["witness"] = f"one secret {first.shows}; another {second.shows}"
    if example := finding.counterexample:
        facts["input"] = ", ".join(f"{i.name} = {i.bytes}" for i in example.inputs if i.name)
        facts |= {"left": example.left, "right": example.right}
    facts |= {
        "targets": some(merged.targets),
        "builds": some(merged.builds),
        "engines": some(merged.engines),
    }
    if finding.accepted:
        facts[f"accepted as {finding.accepted.status}"] = finding.accepted.reason
    elif merged.fails():
        facts["fix"] = merged.fix()
    inside = f" (in {finding.function})" if finding.function else ""
    lines = [merged.message() + inside, *(f"{k}: {value}" for k, value in facts.items() if value)]
    return "\n".join(shortened(printable(line), 400) for line in lines)


def of_problem(problem: Problem) -> str:
    targets = [f"targets: {some(problem.targets)}"] if problem.targets else []
    reason = shortened(problem.reason.strip() or problem.verdict, 4000)
    return "\n".join([reason, *targets, f"builds: {some(problem.builds)}"])


def of_unseen(control: ControlOutcome) -> str:
    return f"{control.engine} found no {control.kind} leak in the control {control.target}"


def of_stale(entry: Acceptance) -> str:
    place = entry.function or entry.object
    inside = f" in {place}" if place else ""
    return f"the baseline's {entry.kind} entry for {entry.target}{inside} accepts nothing"
