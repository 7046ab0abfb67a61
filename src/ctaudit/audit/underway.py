"""What is known of the checks that have not ended: to show at once, or to keep if they never do."""

import time
from collections import defaultdict
from collections.abc import Sequence

from ctaudit.audit.cases import Case
from ctaudit.audit.controls import apply_controls
from ctaudit.audit.jobs import News, Step
from ctaudit.audit.optimised import hide_outlining
from ctaudit.audit.progress import Activity, Progress, Sighting
from ctaudit.audit.second_proof import SECOND_PROOFS
from ctaudit.engines import ENGINES, Engine
from ctaudit.execution.findings import distinct
from ctaudit.model.baseline import Baseline
from ctaudit.model.demangling import demangle
from ctaudit.model.results import Check, Finding, Verdict

_TRACKERS = {engine.answers_for for engine in SECOND_PROOFS}


class Underway:
    def __init__(self, progress: Progress, baseline: Baseline) -> None:
        self._progress, self._baseline = progress, baseline
        # Each is by case and engine.
        self._running: dict[tuple[Case, str], Activity] = {}
        self._findings: dict[tuple[Case, str], list[Finding]] = defaultdict(list)
        self._answers: dict[tuple[Case, str], Check] = {}

    def hear(self, case: Case, engine: str, news: News) -> None:
        key = case, engine
        if news is None:
            self._running[key] = Activity(case.result, engine, time.monotonic())
        elif isinstance(news, Step):
            self._running[key] = self._running[key]._replace(**news._asdict())
        elif isinstance(news, Finding):
            self._findings[key].append(news)
            self.announce(case, engine, [news])
        else:
            self._running.pop(key, None)
            self._answers[key] = news
            self.announce(case, engine, news.findings)

    def stopped(self, cases: Sequence[Case], engine: str) -> None:
        """The worker for these has ended, whether it answered or not."""
        for case in cases:
            self._running.pop((case, engine), None)

    def wait(self) -> None:
        self._progress.waiting([*self._running.values()])

    def announce(self, case: Case, engine: str, findings: Sequence[Finding]) -> None:
        """Passes on those that would fail the run. A second proof's own findings never do."""
        if not findings or engine not in ENGINES:
            return
        copies = [finding.model_copy(deep=True) for finding in findings]
        for finding in copies:
            hide_outlining(finding)
        decides = ENGINES[engine].decides
        check = Check(engine=engine, decides=decides, verdict=Verdict.LEAK, findings=copies)
        result = case.result.model_copy(update={"checks": [check]})
        demangle(result)
        self._baseline.apply(result)
        apply_controls(result, case.plan.suite.control)
        is_open = may_be_dismissed(case, engine)
        # Whether an entry of the baseline is outgrown is known only when all engines have ended.
        for finding in (f for f in copies if not (f.accepted or f.outgrown or f.intended)):
            self._progress.found(Sighting(result, engine, finding, is_open))

    def salvage(self, case: Case, engine: type[Engine], otherwise: Check) -> Check:
        """The answer if it came. Otherwise that `unknown`, or a `leak` if any was confirmed."""
        if answer := self._answers.get((case, engine.name)):
            return answer
        if findings := self._findings.get((case, engine.name)):
            otherwise.verdict, otherwise.findings = Verdict.LEAK, distinct(findings)
            otherwise.incomplete, otherwise.reason = otherwise.reason, None
        return otherwise


def may_be_dismissed(case: Case, engine: str) -> bool:
    """Whether this engine is a taint tracker, and a proof of the case is still within reach."""
    if engine not in _TRACKERS or all(each.name != "prove" for each in case.plan.engines):
        return False
    proofs = (check for check in case.result.checks if check.engine == "prove")
    return all(check.verdict is Verdict.PROVED or check.interrupted for check in proofs)
