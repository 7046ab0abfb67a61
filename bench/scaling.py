"""How the cost of a run grows with the number of its targets. One target in ten leaks."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ctaudit.model.gate import Status
from ctaudit.report.formats import FORMATS

COUNTS = (100, 1000)
TARGET = """
CT_TARGET(t{number}) {{
    uint8_t key, out;
    ct_secret(&key, 1);
    CT_RUN(out = f{number}(key));
    ct_output(&out, 1);
}}
"""


def write_project(folder: Path, count: int) -> None:
    harness, code = ["#include <ctaudit.h>"], ["#include <stdint.h>", "uint8_t table[256];"]
    for number in range(count):
        value = "table[x]" if number % 10 == 0 else "x"
        code.append(f"uint8_t f{number}(uint8_t x) {{ return {value} * 3 + {number % 251}; }}")
        harness += [f"uint8_t f{number}(uint8_t);", TARGET.format(number=number)]
    (folder / "harness.c").write_text("\n".join(harness))
    (folder / "code.c").write_text("\n".join(code))


def check(folder: Path) -> str:
    reports = [f"--{name}=report.{name}" for name in FORMATS]
    command = [sys.executable, "-m", "ctaudit", "check", "harness.c", "code.c", *reports]
    started = time.monotonic()
    with subprocess.Popen(
        [*command, "--cc=gcc", "--opt=O2"],
        cwd=folder,
        env={**os.environ, "CTAUDIT_CACHE": str(folder / "cache")},
        stdout=subprocess.DEVNULL,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != Status.FOUND:
        sys.exit("the run did not report its leaks")
    cpu, memory = usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10
    return f"{time.monotonic() - started:6.1f} s ({cpu:6.1f} of CPU, {memory} MiB)"


def main() -> None:
    for count in map(int, sys.argv[1:] or COUNTS):
        with tempfile.TemporaryDirectory() as scratch:
            write_project(Path(scratch), count)
            cold, again = check(Path(scratch)), check(Path(scratch))
        print(f"{count:6} targets: from cold {cold}, unchanged {again}", flush=True)


if __name__ == "__main__":
    main()
