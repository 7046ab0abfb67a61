"""Repeats the timing engine on the calibration pairs, and counts its finds and false alarms.

Exits with 1 if a leak was found in under 95% of its runs, or a twin was not clean in all of its.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ctaudit.model.results import Check, Run, Verdict

FOLDER = Path(__file__).resolve().parent
PAIRS = ("compare.c", "division.c", "multiply.c", "log_tables.c", "aes_tables.c")
LEAKY_SUFFIX = "_var"
FOUND_PERCENT = 95
# Runs of a kernel that share one start of ctaudit, and so one layout of the address space.
REPEATS = 10


@dataclass(frozen=True)
class Kernel:
    name: str
    checks: list[Check]

    def count(self, verdict: Verdict) -> int:
        return sum(check.verdict is verdict for check in self.checks)

    def meets_goal(self) -> bool:
        if self.name.endswith(LEAKY_SUFFIX):
            return 100 * self.count(Verdict.LEAK) >= FOUND_PERCENT * len(self.checks)
        return self.count(Verdict.CLEAN) == len(self.checks)

    def row(self) -> str:
        runs, leaks = len(self.checks), self.count(Verdict.LEAK)
        rate = f"{leaks}/{runs}"
        found, false = (rate, "-") if self.name.endswith(LEAKY_SUFFIX) else ("-", rate)
        unconfirmed = sum(bool(c.measurements.get("unconfirmed_alarms")) for c in self.checks)
        undecided = runs - leaks - self.count(Verdict.CLEAN)
        seconds = sum(check.seconds for check in self.checks) / runs
        return format_row(self.name, found, false, unconfirmed, undecided, f"{seconds:.2f}")


def format_row(name: str, *cells: object) -> str:
    return f"{name:<28}" + "".join(f"{cell!s:>14}" for cell in cells)


def run_ctaudit(arguments: list[str], repeats: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "run.json"
        command = [sys.executable, "-m", "ctaudit", "check", "--engine=timing", f"--json={output}"]
        flags = ["--", f"-DREPEATS={','.join(map(str, range(repeats)))}"]
        done = subprocess.run([*command, *arguments, *flags], capture_output=True, text=True)
        if not output.exists():
            sys.exit(done.stdout + done.stderr)
        run = Run.model_validate(json.loads(output.read_text()))
    if any(result.verdict is Verdict.ERROR for result in run.results):
        sys.exit(done.stdout + done.stderr)
    return run


def calibrate(arguments: list[str], runs: int, first_seed: int) -> list[Kernel]:
    """Every kernel has `runs` runs, and a constant-time one as many again."""
    checks: dict[str, list[Check]] = defaultdict(list)
    seed, only = first_seed, list[str]()
    for _ in range(2):
        for start in range(0, runs, REPEATS):
            run = run_ctaudit([*arguments, *only, f"--seed={seed}"], min(REPEATS, runs - start))
            for result in run.results:
                checks[str(result.target).partition("/")[0]] += result.checks
            seed += 1
        only = [f"--target={name}/*" for name in checks if not name.endswith(LEAKY_SUFFIX)]
    return [Kernel(name, own) for name, own in checks.items()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=[str(FOLDER / name) for name in PAIRS])
    parser.add_argument("--runs", type=int, default=100, help="for each leak; a twin has twice")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cc", default="gcc")
    parser.add_argument("--opt", default="O2")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    arguments = [*options.files, f"--cc={options.cc}", f"--opt={options.opt}"]
    kernels = calibrate(arguments, options.runs, options.seed)
    print(format_row("kernel", "found", "false alarms", "unconfirmed", "undecided", "seconds"))
    for kernel in kernels:
        print(kernel.row() + ("" if kernel.meets_goal() else "  missed its goal"))
    return 0 if all(kernel.meets_goal() for kernel in kernels) else 1


if __name__ == "__main__":
    sys.exit(main())
