"""`ctaudit accept`."""

from pathlib import Path
from typing import Annotated

import typer

from ctaudit.audit.project import baseline_of
from ctaudit.config import baseline as baseline_file
from ctaudit.config import suites as config
from ctaudit.model import baseline
from ctaudit.model.errors import UsageError
from ctaudit.model.patterns import matches
from ctaudit.model.results import Acceptance
from ctaudit.report import files
from ctaudit.report.saved import read_run
from ctaudit.report.text import printable


def accept(
    results: Annotated[Path, typer.Argument(help="A file that `ctaudit check --json` wrote.")],
    status: Annotated[
        baseline.Standing | None,
        typer.Option(case_sensitive=False, help="Public by design, or a leak that is put up with."),
    ] = None,
    reason: Annotated[str | None, typer.Option(help="Why, for those who read the report.")] = None,
    update: Annotated[
        bool,
        typer.Option("--update", help="Add no entry, but complete those that cover too little."),
    ] = False,
    target: Annotated[str, typer.Option(metavar="GLOB", help="Only in these targets.")] = "*",
    function: Annotated[str, typer.Option(metavar="GLOB", help="Only in these functions.")] = "*",
    file: Annotated[
        Path | None, typer.Option("--baseline", help="Add to this instead of the project's own.")
    ] = None,
) -> None:
    """Add the findings of a run to the baseline, so that only new ones fail."""
    if update and (status or reason is not None):
        raise UsageError("--update keeps each entry's status and reason; leave those options out")
    if not update and (status is None or reason is None):
        raise UsageError("give both --status and --reason, or else --update")
    if reason is not None and not reason.strip():
        raise UsageError("--reason is empty")
    path, found = file or baseline_of(Path(config.FILE_NAME)), read_run(results).results

    def is_wanted(entry: Acceptance) -> bool:
        return matches(entry.function or "", function)

    if status and reason:
        proposed = baseline.propose(found, target, status, reason.strip())
        text, entries = baseline_file.extend(path, [*filter(is_wanted, proposed)])
        nothing = f"{results} has no such finding that {path} does not accept already"
    else:
        changes = baseline.widened(found, target)
        text, entries = baseline_file.rewrite(
            path, {o: n for o, n in changes.items() if is_wanted(o)}
        )
        nothing = f"{path} has no such entry that the findings in {results} have outgrown"
    if not entries:
        raise UsageError(nothing)
    files.prepare(path)
    files.write(path, text)
    for entry in entries:
        place = entry.source or f"{entry.function or entry.object}+{entry.offset or 0:#x}"
        print(printable(f"{entry.target}: {entry.kind}: {place}"))
    print(f"{'updated' if update else 'added to'} {path}")
