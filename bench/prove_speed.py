"""What a proof costs beside a run under Valgrind, and whether that grows linearly with the trace.

Each figure is of a whole command whose program is built already, and none of whose code is lifted.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from ctaudit.report.saved import read_run

HARNESS = Path(__file__).with_name("long_traces.c")
BUILD = ("--cc=gcc", "--opt=O2", "--pkg-config=libsodium", "--", "-lbearssl")
# Each target, and the one whose trace is ten times as long.
TARGETS = {"modpow/1": "modpow/10", "x25519/1": "x25519/10", "x25519/10": "x25519/100"}


class Cost(NamedTuple):
    verdict: str
    instructions: float
    cpu_seconds: float
    peak_mebibytes: int


def measure(target: str, engine: str, cache: Path) -> Cost:
    for store in cache.glob("bytecode-*"):
        store.unlink()
    results = cache / "results.json"
    options = [f"--engine={engine}", f"--target={target}", f"--json={results}", *BUILD]
    command = [sys.executable, "-m", "ctaudit", "check", str(HARNESS), *options]
    environment = {**os.environ, "CTAUDIT_CACHE": str(cache)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, _, usage = os.wait4(process.pid, 0)
    (check,) = read_run(results).results[0].checks
    count = check.measurements.get("instructions", 0)
    return Cost(check.verdict, count, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024)


def main() -> None:
    print("\nprove beside taint, in CPU seconds")
    print("target      verdict  instructions  MiB  prove  taint  ratio  ten times the length")
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder)
        for engine in ("prove", "taint"):
            measure("warm_up", engine, cache)
        proofs = {name: measure(name, "prove", cache) for name in {*TARGETS, *TARGETS.values()}}
        for name, longer in TARGETS.items():
            proof, taint = proofs[name], measure(name, "taint", cache)
            print(
                f"{name:<11}{proof.verdict:>8}{proof.instructions:>14,}{proof.peak_mebibytes:>5}"
                f"{proof.cpu_seconds:>7.2f}{taint.cpu_seconds:>7.2f}"
                f"{proof.cpu_seconds / taint.cpu_seconds:>7.2f}"
                f"  {proofs[longer].verdict}, {proofs[longer].cpu_seconds / proof.cpu_seconds:.1f}x"
                f" the time, {proofs[longer].peak_mebibytes} MiB",
                flush=True,
            )


if __name__ == "__main__":
    main()
