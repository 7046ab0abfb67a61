"""Runs the two programs of binutils that do what our reader does not.

addr2line finds lines and inlined calls, and demangles. objcopy decompresses zlib and zstd.
"""

import signal
import subprocess
from pathlib import Path

from ctaudit.model.errors import BuildError

OUTSIDE_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)
_MOST_SECONDS = 900


def run_binutil(*command: str | Path) -> str:
    try:
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", errors="replace", timeout=_MOST_SECONDS
        )
    except (FileNotFoundError, PermissionError, subprocess.TimeoutExpired) as error:
        raise BuildError(f"cannot run {command[0]}: {error}") from None
    # A signal from outside says nothing about the file, so nobody may take it for an answer.
    if -done.returncode in OUTSIDE_SIGNALS:
        raise OSError(f"{command[0]} was ended by signal {-done.returncode}")
    if done.returncode:
        raise BuildError(done.stderr.strip())
    return done.stdout
