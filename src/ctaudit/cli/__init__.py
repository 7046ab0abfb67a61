"""The `ctaudit` command. One module for each subcommand."""

import contextlib
import io
import sys
from typing import Annotated

import typer

from ctaudit import __version__
from ctaudit.cli.accept import accept
from ctaudit.cli.check import check
from ctaudit.cli.compare import compare
from ctaudit.cli.doctor import doctor
from ctaudit.cli.init import init
from ctaudit.cli.merge import merge
from ctaudit.cli.replay import replay
from ctaudit.cli.report import report
from ctaudit.cli.runtime import runtime
from ctaudit.model.errors import CtauditError, describe_fault, require_linux
from ctaudit.model.gate import Status

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (check, init, doctor, accept, replay, report, compare, merge, runtime):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ctaudit {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Decides whether compiled C leaks its secrets."""
    if context.invoked_subcommand in ("check", "replay", "runtime"):
        require_linux()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Names and source text may not fit the locale.
    words = sys.argv[1:]
    # The parser would mix what follows "--" with the files, so it gets those as its context.
    split = words.index("--") if "--" in words else len(words)
    try:
        app(words[:split], prog_name="ctaudit", obj=words[split + 1 :])
    except (CtauditError, OSError) as error:
        print(f"ctaudit: error: {error}", file=sys.stderr)
        # If the fault is in writing there, Python would try again at exit, and change the status.
        with contextlib.suppress(OSError):
            sys.stdout.close()
        sys.exit(Status.BROKEN)
    except Exception as fault:  # Python's own exit status would say that there is a leak.
        print(f"ctaudit: error: {describe_fault(fault)}", file=sys.stderr)
        sys.exit(Status.BROKEN)
