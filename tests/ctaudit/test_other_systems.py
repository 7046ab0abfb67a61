"""On a system other than Linux, ctaudit says what it needs."""

import subprocess
import sys

import pytest
from support import ROOT

AS_ON_MACOS = """
import os, platform, signal
platform.system = lambda: "Darwin"
for name in "sched_getaffinity sched_setaffinity memfd_create pidfd_open pipe2 O_PATH".split():
    vars(os).pop(name, None)
del signal.SIGRTMIN
from ctaudit.__main__ import main
main()
"""


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["check", "examples/aes_table.c"], 2, "checks need x86-64 Linux, not macOS"),
        (["report", "tests/ctaudit/stored/results-1.json"], 1, "failed: 1 leak"),
    ],
)
def test_macos_reads_results_but_is_refused_a_check(arguments, status, message):
    command = [sys.executable, "-c", AS_ON_MACOS, *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == status and message in done.stdout + done.stderr
