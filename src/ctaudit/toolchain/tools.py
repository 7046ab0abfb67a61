"""Runs compilers, linkers and their like, within limits."""

import contextlib
import errno
import functools
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path

from ctaudit.binary.binutils import OUTSIDE_SIGNALS
from ctaudit.model.errors import BuildError
from ctaudit.toolchain import processes
from ctaudit.toolchain.cache import hash_file

MOST_SECONDS = 900
_MESSAGE_LINES = 30
_LAUNCHER: ContextVar[tuple[str | Path, ...]] = ContextVar("launcher", default=())


@contextlib.contextmanager
def launched_by(*launcher: str | Path) -> Iterator[None]:
    """Puts these words before each command that this thread runs meanwhile."""
    token = _LAUNCHER.set(launcher)
    try:
        yield
    finally:
        _LAUNCHER.reset(token)


def run_tool(command: Sequence[str | Path], cwd: Path | None = None) -> str:
    """Returns what a build tool prints, or raises BuildError with its complaint."""
    return _run(command, cwd)[0]


def warnings_of(command: Sequence[str | Path], cwd: Path) -> str:
    return _run(command, cwd)[1]


def _run(command: Sequence[str | Path], cwd: Path | None) -> tuple[str, str]:
    """A fault of the machine is an OSError, so that nobody takes it for the tool's answer."""
    try:
        process = subprocess.Popen(
            [*_LAUNCHER.get(), *command],
            cwd=cwd,
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from None
    with process:
        try:
            output, complaint = process.communicate(timeout=MOST_SECONDS)
        except subprocess.TimeoutExpired:
            raise BuildError(f"{command[0]} did not end within {MOST_SECONDS} s") from None
        finally:
            if process.returncode is None:
                processes.end(processes.family(process.pid))
    if process.returncode == 0:
        return output, complaint
    if -process.returncode in OUTSIDE_SIGNALS:
        raise OSError(f"{command[0]} was ended by {signal.Signals(-process.returncode).name}")
    lines = complaint.strip().splitlines() or [f"{command[0]} failed and said nothing"]
    if full := next((line for line in lines if line.endswith(os.strerror(errno.ENOSPC))), None):
        raise OSError(f"the disk is full: {full}")
    first = next((i for i, line in enumerate(lines) if "error" in line), 0)
    start = 0 if len(lines) <= _MESSAGE_LINES else max(first - 5, 0)
    raise BuildError("\n".join(lines[start : start + _MESSAGE_LINES]))


@functools.cache
def tool_identity(name: str) -> str | None:
    """Changes whenever the program of this name on PATH does."""
    path = shutil.which(name)
    if path is None:
        return None
    try:
        version = run_tool([path, "--version"])
    except BuildError as error:
        version = str(error)
    return f"{path} {version} {hash_file(path)}"


def newest_on_path(program: str) -> str | None:
    """The name of the highest PROGRAM-NN on PATH, or else of PROGRAM itself."""
    numbered = {
        int(found[1]): found[0]
        for folder in os.get_exec_path()
        for path in Path(folder).glob(f"{program}-[0-9]*")
        if (found := re.fullmatch(rf"{program}-(\d+)", path.name)) and shutil.which(path.name)
    }
    if numbered:
        return numbered[max(numbered)]
    return program if shutil.which(program) else None
