"""Runs `saw` on a script, and reads what it prints.

SAW exits with the same status after a failed proof and after a script error, so only its words
tell them apart. They are those of verifyObligations in SAWCentral.Crucible.LLVM.Builtins.
"""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

_DECORATION = re.compile(r"^\[\d\d:\d\d:\d\d\.\d+\] ?|\x1b\[[\d;]*m", re.MULTILINE)
_COUNTEREXAMPLE = re.compile(r"-+Counterexample-+\n(.*?)^-{20,}$", re.DOTALL | re.MULTILINE)
_ASSIGNMENT = re.compile(r"^ +(\w+): +(\[[\d,\s]*\]|\d+$)", re.MULTILINE)
_LAST_BYTES = 1 << 24
_MESSAGE_LINES = 8


class Ending(Enum):
    PROVED = "proved"
    REFUTED = "failed proof"
    BROKEN = "script error"
    LATE = "out of time"


@dataclass
class Answer:
    ending: Ending
    message: str = ""
    # The variables of a counterexample. One that it leaves out may have any value.
    values: dict[str, list[int]] = field(default_factory=dict)
    tactic: str = ""


def prove(
    script_for: Callable[[str], Path], function: str, seconds: float, is_false: bool = False
) -> Answer:
    """Gives each tactic the time limit, until one decides.

    Normal forms suit true claims about binary fields. That of a rare fault is exponentially long,
    so a claim which is known to be false goes straight to the solver.
    """
    solver = "bitwuzla" if shutil.which("bitwuzla") else "z3"
    answers = []
    for tactic in [solver] if is_false else ["rme", solver]:
        answers.append(run_saw(script_for(tactic), [function], seconds))
        answers[-1].tactic = tactic
        if answers[-1].ending in (Ending.PROVED, Ending.REFUTED):
            return answers[-1]
    return next((answer for answer in answers if answer.ending is Ending.BROKEN), answers[-1])


def run_saw(script: Path, functions: Sequence[str], seconds: float) -> Answer:
    """`functions` are those that the script verifies, one name for each proof."""
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                ["saw", "--no-color", script.name],
                cwd=script.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            return Answer(Ending.BROKEN, f"saw does not start: {error.strerror}")
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return Answer(Ending.LATE, f"no answer within {seconds:g} s")
        finally:
            with contextlib.suppress(ProcessLookupError):  # Its solvers too.
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(max(log.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
        return read_answer(status, log.read().decode(errors="replace"), functions)


def read_answer(status: int, output: str, functions: Sequence[str]) -> Answer:
    text = _DECORATION.sub("", output)
    if failed := re.search(r"^Subgoal failed: (.*(?:\n.*){0,3})", text, re.MULTILINE):
        message = " ".join(re.split(r"\n(?:Solver|Goal size|-{5})", failed[1])[0].split())[:300]
        if block := _COUNTEREXAMPLE.search(text):
            pairs = _ASSIGNMENT.findall(block[1])
            values = {name: list(map(int, re.findall(r"\d+", value))) for name, value in pairs}
            return Answer(Ending.REFUTED, message, values)
    if status != 0 or failed:
        lines = [line[:200] for line in text.splitlines() if line.strip()]
        return Answer(Ending.BROKEN, "\n".join(lines[-_MESSAGE_LINES:]) or f"status {status}")
    proved = Counter(re.findall(r"^Proof succeeded! (\S+)$", text, re.MULTILINE))
    if missing := Counter(functions) - proved:
        return Answer(Ending.BROKEN, f"it ended without reporting a proof of {min(missing)}")
    return Answer(Ending.PROVED)
