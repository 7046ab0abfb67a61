"""Joins the answers about a target's optimised form (toolchain/forms.py) to those about its first.

Each form is a program of its own, so a proof of one overrules no alarm in the other.
"""

from ctaudit.execution.findings import distinct
from ctaudit.model.results import Check, Finding, Result, Verdict, first_verdict
from ctaudit.toolchain.forms import OUTLINED

WHERE = "with the statements of CT_RUN optimised"
_PASSES = (Verdict.PROVED, Verdict.CLEAN, Verdict.SKIPPED)


def absorb(result: Result, optimised: Result) -> None:
    """Each engine is left with one answer, which passes only if both did."""
    others = {check.engine: check for check in optimised.checks}
    for check in others.values():
        check.functions = [name for name in check.functions if not OUTLINED.fullmatch(name)]
        for finding in check.findings:
            hide_outlining(finding)
            finding.binary = optimised.binary
            finding.detail = "; ".join(filter(None, (finding.detail, WHERE)))
    result.checks = [_joined(check, others.get(check.engine)) for check in result.checks]


def _joined(first: Check, second: Check | None) -> Check:
    if second is None:
        return first
    if second.reason and second.verdict is not Verdict.SKIPPED:
        second.reason = f"{WHERE}: {second.reason}"
    faults = [c for c in (first, second) if c.verdict not in _PASSES and not c.settled_by]
    worst = first_verdict(check.verdict for check in faults)
    kept = next((check for check in faults if check.verdict is worst), first)
    other = second if kept is first else first
    if not faults and second.verdict is Verdict.SKIPPED and first.verdict is not Verdict.SKIPPED:
        return second
    if kept.findings and other in faults:
        standing = (f for f in (*kept.findings, *other.findings) if not f.dismissed_by)
        dismissed = [f for f in (*kept.findings, *other.findings) if f.dismissed_by]
        kept.findings = distinct(standing) + dismissed
        kept.incomplete = kept.incomplete or (other.incomplete if other.findings else other.reason)
    kept.functions = sorted({*first.functions, *second.functions})
    kept.seconds = round(first.seconds + second.seconds, 3)
    kept.cached = first.cached and second.cached
    kept.is_internal_fault = first.is_internal_fault or second.is_internal_fault
    kept.interrupted = first.interrupted or second.interrupted
    return kept


def hide_outlining(finding: Finding) -> None:
    """The statements belong to the function in which they were written."""
    stack = finding.stack
    found = [n for n, frame in enumerate(stack[:-1]) if OUTLINED.fullmatch(frame.function or "")]
    for number in found[-1:]:
        caller = stack.pop(number + 1)
        if (finding.function, finding.offset) == (stack[number].function, stack[number].offset):
            finding.function = caller.function
        stack[number].function = caller.function
    if reach := finding.reach:
        reach.stacks = {}  # Its addresses mean nothing in the other program.
        for callers in (reach.callers, reach.possible_callers):
            callers[:] = [
                each
                for each in callers
                if not OUTLINED.fullmatch(each.function or "") and each.place() != finding.place()
            ]
