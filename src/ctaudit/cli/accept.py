"""`ctaudit accept`."""

from pathlib import Path
from typing import Annotated

import typer

from ctaudit import baseline, config
from ctaudit.audit.project import baseline_of
from ctaudit.errors import UsageError
from ctaudit.patterns import matches
from ctaudit.report import files
from ctaudit.report.saved import read_run
from ctaudit.report.text import printable


def accept(
    results: Annotated[Path, typer.Argument(help="A file that `ctaudit check --json` wrote.")],
    status: Annotated[
        baseline.Standing,
        typer.Option(case_sensitive=False, help="Public by design, or a leak that is put up with."),
    ],
    reason: Annotated[str, typer.Option(help="Why, for those who read the report.")],
    target: Annotated[str, typer.Option(metavar="GLOB", help="Only in these targets.")] = "*",
    function: Annotated[str, typer.Option(metavar="GLOB", help="Only in these functions.")] = "*",
    file: Annotated[
        Path | None, typer.Option("--baseline", help="Add to this instead of the project's own.")
    ] = None,
) -> None:
    """Add the findings of a run to the baseline, so that only new ones fail."""
    if not reason.strip():
        raise UsageError("--reason is empty")
    path = file or baseline_of(Path(config.FILE_NAME))
    proposed = baseline.propose(read_run(results).results, target, status, reason.strip())
    wanted = [entry for entry in proposed if matches(entry.function or "", function)]
    text, added = baseline.extend(path, wanted)
    if not added:
        raise UsageError(f"{results} has no such finding that {path} does not accept already")
    files.prepare(path)
    files.write(path, text)
    for entry in added:
        place = entry.source or f"{entry.function or entry.object}+{entry.offset or 0:#x}"
        print(printable(f"{entry.target}: {entry.kind}: {place}"))
    print(f"added to {path}")
