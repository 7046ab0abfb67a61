"""How many traces `power` simulates and tests in a second, and in how much memory."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from ctaudit.report.saved import read_run

HARNESS = Path(__file__).with_name("masked_products.c")
MEASURE_ONE = "--one"
# Products in the chain, order, model, and traces in each class.
CASES = (
    (11, 1, "both", 20_000),
    (11, 1, "both", 200_000),
    (100, 1, "both", 20_000),
    (11, 2, "value", 20_000),
    (1, 3, "value", 20_000),
)


def measure(products: str, order: str, model: str, traces: str) -> None:
    """In a process of its own, so that the peak memory is this case's."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.json")
        options = ["--engine=power", "--cc=gcc", "--opt=O2", f"--target=products/{products}"]
        options += [f"--order={order}", f"--model={model}", f"--traces={traces}", f"--json={path}"]
        command = [sys.executable, "-m", "ctaudit", "check", str(HARNESS), *options]
        subprocess.run(command, stdout=subprocess.DEVNULL)
        (check,) = read_run(path).results[0].checks
    if not (figures := check.measurements):
        sys.exit(f"power is {check.verdict}: {check.reason}; {check.detail}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    print(
        f"{figures['instructions']:>12,}{figures['samples']:>9,}{order:>7}{model:>7}"
        f"{check.verdict:>9}{figures['traces']:>9,}{check.seconds:>9.2f}"
        f"{figures['traces'] / check.seconds:>10,.0f}{peak:>10}"
    )


def main() -> None:
    if sys.argv[1:2] == [MEASURE_ONE]:
        measure(*sys.argv[2:])
        return
    print("\npower on chains of ISW products; recording, inputs and statistics included")
    print(
        "instructions  samples  order  model  verdict   traces  seconds  a second  peak MiB",
        flush=True,
    )
    for case in CASES:
        subprocess.run([sys.executable, __file__, MEASURE_ONE, *map(str, case)], check=True)


if __name__ == "__main__":
    main()
