"""What a proof of constant time overrules among the other engines' answers."""

from collections.abc import Mapping, Sequence

from ctaudit.results import Check, Finding, Property, Verdict

_PROVER = "prove"


def settle(checks: Sequence[Check], decides: Mapping[str, Property]) -> None:
    """Lets a proof of constant time overrule doubts, and alarms in the code that it covers."""
    rivals = [check for check in checks if decides[check.engine] is Property.CONSTANT_TIME]
    proof = next((check for check in rivals if check.verdict is Verdict.PROVED), None)
    if proof is None:
        _settle_by_full_list(rivals)
        return
    for check in rivals:
        for finding in check.findings:
            if _covers(proof, check.engine, finding):
                finding.dismissed_by = proof.engine
        is_dismissed = check.findings and all(finding.dismissed_by for finding in check.findings)
        if check.verdict is Verdict.UNKNOWN or is_dismissed:
            check.settled_by = proof.engine


def _settle_by_full_list(rivals: Sequence[Check]) -> None:
    """A prover that went on to the end of every path has found every leak that there is."""
    if any(c.engine == _PROVER and c.findings and not c.incomplete for c in rivals):
        for check in rivals:
            check.incomplete = None
            if check.verdict is Verdict.UNKNOWN:
                check.settled_by = _PROVER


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
