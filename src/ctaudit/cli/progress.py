"""Findings and progress on standard error, once a run has become long. They suit a CI log too."""

import contextlib
import sys
import threading
import time
from collections import Counter
from collections.abc import Sequence

from ctaudit.audit.progress import Activity, Progress, Sighting
from ctaudit.model.demangling import demangled
from ctaudit.model.results import Kind
from ctaudit.report import summary, wording
from ctaudit.report.text import printable, shortened

# The longer a run, the rarer its progress: after a quarter of its age, or at most this.
_LONGEST_SILENCE = 60


class Log(Progress):
    def __init__(self, quiet_seconds: float) -> None:
        self._started = time.monotonic()
        self._quiet = self._next_status = quiet_seconds
        self._lock = threading.RLock()
        self._stage = ""
        self._expected: Counter[str] = Counter()
        self._done: Counter[str] = Counter()
        self._activities: Sequence[Activity] = ()
        self._unprinted: list[Sighting] = []
        # For each place, whether it has been told only as an open alarm.
        self._told: dict[tuple[Kind, str], bool] = {}

    def expect(self, stage: str, steps: int) -> None:
        with self._lock:
            self._stage = stage
            self._expected[stage] += steps

    def advance(self, stage: str, steps: int) -> None:
        with self._lock:
            self._done[stage] += steps
            self._update()

    def found(self, sighting: Sighting) -> None:
        place = sighting.finding.kind, summary.identity(sighting.result, sighting.finding)
        if place not in self._told or (self._told[place] and not sighting.is_open):
            self._told[place] = sighting.is_open
            self._unprinted.append(sighting)

    def waiting(self, activities: Sequence[Activity]) -> None:
        with self._lock:
            self._activities = activities
            self._update()

    def write(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def _update(self) -> None:
        age = time.monotonic() - self._started
        if age < self._quiet:
            return
        lines, self._unprinted = [*map(_finding, self._unprinted)], []
        if age >= self._next_status and self._done[self._stage] < self._expected[self._stage]:
            self._next_status = age + max(self._quiet, min(age / 4, _LONGEST_SILENCE), 1)
            done = f"{self._stage}, {self._done[self._stage]} of {self._expected[self._stage]} done"
            lines += [f"{done}: {_activity(each)}" for each in self._activities] or [done]
        # A log that nobody reads any more must not cost the reports.
        with contextlib.suppress(OSError):
            for line in lines:
                self.write(printable(f"[{age // 60:.0f}:{int(age % 60):02}] {line}"))


def _finding(sighting: Sighting) -> str:
    result, engine, finding, is_open = sighting
    title = wording.title(summary.Merged(finding, result, False, secrets=finding.secrets))
    label = f"{engine} suspects, until `prove` has its say" if is_open else f"{engine} found"
    return f"{label}: {finding.place()}: {title}, in {result.target} ({result.build()})"


def _activity(activity: Activity) -> str:
    result, seconds = activity.result, time.monotonic() - activity.started
    text = f"{activity.engine} on {result.target} ({result.build()}) for {seconds:.0f} s"
    if activity.instructions:
        text += f", at instruction {activity.instructions:,}"
    if activity.function:
        text += f" in {shortened(demangled(activity.function), 100)}"
    return text
