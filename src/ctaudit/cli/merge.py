"""`ctaudit merge`."""

from pathlib import Path
from typing import Annotated

import typer

from ctaudit.audit import shards
from ctaudit.cli.outputs import Outputs, with_outputs
from ctaudit.model import gate
from ctaudit.model.errors import UsageError
from ctaudit.report.saved import read_run


@with_outputs
def merge(
    outputs: Outputs,
    results: Annotated[list[Path], typer.Argument(help="Files that `check --json` wrote.")],
) -> None:
    """Join the shards of one run, or several whole runs, and judge them as one."""
    if len({path.resolve() for path in results}) < len(results):
        raise UsageError("a file is named twice")
    run = shards.merge({str(path): read_run(path) for path in results})
    outputs.publish(run)
    raise typer.Exit(gate.exit_status(run))
