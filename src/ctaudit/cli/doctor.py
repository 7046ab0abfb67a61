"""`ctaudit doctor`."""

import typer

from ctaudit.audit.health import examine, install_command
from ctaudit.model.gate import Status


def doctor() -> None:
    """Say what works on this machine, what is missing, and the command that installs it."""
    items = []
    for item in examine():
        state = "ok" if item.works else "missing" if item.is_needed else "optional"
        print(f"{state:9}{item.name:11}{item.detail}", flush=True)
        items.append(item)
    if command := install_command(
        [need for item in items if not item.works for need in item.needs]
    ):
        print(f"\nto install what is missing:  {command}")
    is_ready = all(item.works or not item.is_needed for item in items)
    raise typer.Exit(Status.PASSED if is_ready else Status.UNDECIDED)
