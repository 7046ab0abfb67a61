"""How fast `prove` runs, and whether its time and memory grow linearly with the trace."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from ctaudit.report.saved import read_run

HARNESS = Path(__file__).with_name("long_traces.c")
MEASURE_ONE = "--one"


def measure(target: str) -> None:
    """In a process of its own, so that the peak memory is this target's."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.json")
        options = ["--engine=prove", "--cc=gcc", "--opt=O2", "--pkg-config=libsodium", "--no-cache"]
        options += [f"--target={target}", f"--json={path}"]
        command = [sys.executable, "-m", "ctaudit", "check", str(HARNESS), *options]
        subprocess.run(command, stdout=subprocess.DEVNULL)
        (check,) = read_run(path).results[0].checks
    count = check.measurements.get("instructions", 0)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    rate = count / check.seconds
    print(
        f"{target:<12}{check.verdict:>8}{count:>14,}{check.seconds:>9.1f}{rate:>12,.0f}{peak:>10}"
    )


def main() -> None:
    if sys.argv[1:2] == [MEASURE_ONE]:
        measure(sys.argv[2])
        return
    print("\nprove on libsodium's X25519, repeated; lifting included")
    print("target       verdict  instructions  seconds    a second  peak MiB", flush=True)
    for repeats in (1, 10, 100):
        subprocess.run([sys.executable, __file__, MEASURE_ONE, f"x25519/{repeats}"], check=True)


if __name__ == "__main__":
    main()
