"""`ctaudit report`."""

from pathlib import Path
from typing import Annotated

import typer

from ctaudit.cli.outputs import Outputs, with_outputs
from ctaudit.model import gate
from ctaudit.model.errors import UsageError
from ctaudit.report import changes
from ctaudit.report.saved import read_run


@with_outputs
def report(
    outputs: Outputs,
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS.json", help="What `ctaudit check --json` wrote.")
    ],
    against: Annotated[
        Path | None,
        typer.Option(metavar="EARLIER.json", help="Show what changed since this earlier run."),
    ] = None,
) -> None:
    """Show saved results again, in any format. The exit status is that of the saved run."""
    sources = {path.resolve() for path in (results, against) if path}
    for name, path in outputs.paths.items():
        if name != "json" and path.resolve() in sources:
            raise UsageError(f"--{name} would overwrite the results in {path}")
    run = read_run(results)
    if against:
        earlier = read_run(against)
        run.changes = changes.compare(run, earlier)
        run.compared_with = changes.describe(earlier, str(against))
    outputs.publish(run)
    raise typer.Exit(gate.exit_status(run))
