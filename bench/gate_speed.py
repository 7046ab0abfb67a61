"""What the gate costs a user: a first check, a rerun, and whether it flakes on a busy machine."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SMALL = ("examples/aes_table.c", "--call=aes_round(out[16], public[16], secret[16])")
DETERMINISTIC = ("--suite=leakage,proofs",)
# Every engine of the quick tier, `timing` among them, on one variant of each family.
GATE = ("--tier=quick", "--no-cache", "--target=gf64_mul,icepole128a_decrypt,shark128_encrypt")
REPEATS, GATE_RUNS = 5, 20


def check(arguments: tuple[str, ...], cache: str | None = None) -> tuple[int, float]:
    """The exit status and the seconds."""
    environment = {**os.environ, **({"CTAUDIT_CACHE": cache} if cache else {})}
    command = [sys.executable, "-m", "ctaudit", "check", *arguments]
    started = time.monotonic()
    done = subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL)
    return done.returncode, time.monotonic() - started


def from_cold() -> tuple[int, float]:
    with tempfile.TemporaryDirectory() as cache:
        return check(SMALL, cache)


def show(what: str, runs: list[tuple[int, float]]) -> None:
    statuses = sorted({status for status, _ in runs})
    median = statistics.median(seconds for _, seconds in runs)
    print(f"{what}: median {median:.1f} s of {len(runs)} runs, exit status {statuses}", flush=True)


def main() -> None:
    show("one small target, empty cache", [from_cold() for _ in range(REPEATS)])
    check(DETERMINISTIC)
    show("all of char2, unchanged", [check(DETERMINISTIC) for _ in range(REPEATS)])
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as load:
        try:
            show("the gate, one core busy", [check(GATE) for _ in range(GATE_RUNS)])
        finally:
            load.kill()


if __name__ == "__main__":
    main()
