"""Runs `saw` on a script, and reads what it prints.

SAW exits with the same status after a failed proof and after a script error, so only its words
tell them apart. tests/ctaudit/saw_transcripts/ holds a real run of each kind.
"""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import textwrap
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import psutil

from ctaudit.toolchain import processes
from ctaudit.toolchain.tools import warnings_of

_DECORATION = re.compile(r"^\[\d\d:\d\d:\d\d\.\d+\] ?|\x1b\[[\d;]*m", re.MULTILINE)
_COUNTEREXAMPLE = re.compile(r"-+Counterexample-+\n(.*?)^-{20,}$", re.DOTALL | re.MULTILINE)
_ASSIGNMENT = re.compile(r"^ +(\w+): +(\[[\d,\s]*\]|\d+$)", re.MULTILINE)
_FAILED = re.compile(
    r"^Subgoal failed:[^\n]*?(\S+)\n(.*?)^(?:Goal size|Solver|Expected term|Stack trace|-{5}|\Z)",
    re.DOTALL | re.MULTILINE,
)
_MOVED = re.compile(
    r"error: in ([-\w$]+)\s+Undefined behavior encountered\s+Details:\s+"
    r"(?:Poison value|Addition of an offset to a pointer)"
)
_PROGRESS = re.compile(
    r"^(?:Loading file|Starting RME|Verifying|Simulating|Checking proof|Proof succeeded|Assume over"
    r"|Registering over|  variant|Matching \d|Branching on|Applied over"
    r"|Stack trace:(?:\n   .*)*).*",
    re.MULTILINE,
)
_LONGEST_MESSAGE = 240
# With GHC's small nursery, SAW spends half of its time on collecting garbage.
_RUNTIME_OPTIONS = ("+RTS", "-A64m", "-RTS")
_LAST_BYTES = 1 << 24
# A run that uses no CPU time still has to end.
_WAITS_FOR_A_CORE = 30


class Ending(Enum):
    PROVED = "proved"
    REFUTED = "failed proof"
    BROKEN = "script error"
    LATE = "over its limit"


class Limits(NamedTuple):
    """For SAW and its solver together. The seconds are CPU time, which load does not stretch."""

    seconds: float
    gib: float


@dataclass
class Answer:
    ending: Ending
    message: str = ""
    # The variables of a counterexample. One that it leaves out may have any value.
    values: dict[str, list[int]] = field(default_factory=dict)
    # The function in which SAW met an operation that Clang may have moved ahead of its guard.
    culprit: str = ""


def saw_version() -> str:
    return warnings_of(["saw", "--version"], Path.cwd()).strip()


class Run:
    """One SAW process, which is suspended between its turns."""

    def __init__(self, script: Path, functions: Sequence[str], limits: Limits) -> None:
        """`functions` are those that the script verifies, one name for each proof."""
        self._functions, self._limits = functions, limits
        with contextlib.ExitStack() as resources:
            self._log = resources.enter_context(tempfile.TemporaryFile())
            self._process = subprocess.Popen(
                ["saw", "--no-color", script.name, *_RUNTIME_OPTIONS],
                cwd=script.parent,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                # In our group, a suspended process would be hung up on if our parent ended.
                start_new_session=True,
            )
            resources.pop_all()
        self._seconds = 0.0

    def close(self) -> None:
        if self._process.poll() is None:
            processes.end(processes.family(self._process.pid))
            self._process.wait()
        self._log.close()

    def advance(self, seconds: float) -> Answer | None:
        """Lets it use this much more CPU time. After an answer, it can only be closed."""
        end = min(self._seconds + seconds, self._limits.seconds)
        deadline = time.monotonic() + _WAITS_FOR_A_CORE * (end - self._seconds)
        self._send(signal.SIGCONT)
        while self._seconds < end:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = self._process.wait(processes.WATCH_SECONDS)
                self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
                output = self._log.read().decode(errors="replace")
                return read_answer(status, output, self._functions)
            used, size = self._usage()
            if size > self._limits.gib * processes.GIB:
                return Answer(Ending.LATE, f"over {self._limits.gib:g} GiB")
            self._seconds = max(self._seconds, used, end if time.monotonic() > deadline else 0)
        if self._seconds >= self._limits.seconds:
            return Answer(Ending.LATE, f"over {self._limits.seconds:g} s")
        self._send(signal.SIGSTOP)
        return None

    def _usage(self) -> tuple[float, int]:
        seconds, size = 0.0, 0
        for each in processes.family(self._process.pid):
            with contextlib.suppress(psutil.Error):
                seconds += sum(each.cpu_times()[:4])
                size += each.memory_info().rss
        return seconds, size

    def _send(self, number: signal.Signals) -> None:
        for each in processes.family(self._process.pid):
            with contextlib.suppress(psutil.Error):
                each.send_signal(number)


def run_saw(script: Path, functions: Sequence[str], limits: Limits) -> Answer:
    with contextlib.closing(Run(script, functions, limits)) as run:
        answer = run.advance(limits.seconds)
    assert answer
    return answer


def read_answer(status: int, output: str, functions: Sequence[str]) -> Answer:
    text = _DECORATION.sub("", output)
    failed, block = _FAILED.search(text), _COUNTEREXAMPLE.search(text)
    if not failed and status == 0:
        proved = Counter(re.findall(r"^Proof succeeded! (\S+)$", text, re.MULTILINE))
        if missing := Counter(functions) - proved:
            return Answer(Ending.BROKEN, f"it ended without reporting a proof of {min(missing)}")
        return Answer(Ending.PROVED)
    culprit = moved[1] if (moved := _MOVED.search(text)) else ""
    if not failed or not block:
        return Answer(Ending.BROKEN, _complaint(text) or f"status {status}", culprit=culprit)
    pairs = _ASSIGNMENT.findall(block[1])
    values = {name: list(map(int, re.findall(r"\d+", value))) for name, value in pairs}
    cause = f"in `{failed[1]}`: {_in_one_line(failed[2])}"
    is_claim = re.search(r"postcondition", failed[2])
    return Answer(Ending.REFUTED, "a result is wrong" if is_claim else cause, values, culprit)


def _complaint(text: str) -> str:
    """What is left without the reports of progress and the stack trace."""
    return _in_one_line(_PROGRESS.sub("", text))


def _in_one_line(text: str) -> str:
    words = text.replace("Details:", "").replace("encountered\n", "encountered:").split()
    return textwrap.shorten(" ".join(words), _LONGEST_MESSAGE)
