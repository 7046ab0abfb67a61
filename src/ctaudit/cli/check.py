"""`ctaudit check`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from ctaudit import config, gate
from ctaudit.audit.plan import plan
from ctaudit.audit.run import Audit
from ctaudit.cli.outputs import Outputs, with_outputs
from ctaudit.cli.progress import Bars
from ctaudit.config import Options, Selection, Suite
from ctaudit.engines import DEFAULT_ENGINES, ENGINES
from ctaudit.errors import UsageError

_ENGINE_HELP = f"{', '.join(ENGINES)} or all.  [default: {','.join(DEFAULT_ENGINES)}]"
_DEFAULTS = Options()


def _names(help_text: str, metavar: str = "A,B") -> object:
    return typer.Option(help=help_text, metavar=metavar)


@with_outputs
def check(
    context: typer.Context,
    outputs: Outputs,
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]... [-- FLAG...]",
            help="Harnesses and the code they test. Without any, ctaudit.toml names the suites.",
        ),
    ] = None,
    engine: Annotated[list[str] | None, _names(_ENGINE_HELP)] = None,
    cc: Annotated[list[str] | None, _names("Compilers.  [default: gcc, newest Clang]")] = None,
    opt: Annotated[list[str] | None, _names("Optimisation levels.  [default: O2,Os]")] = None,
    target: Annotated[list[str] | None, _names("Only these targets.", "GLOB")] = None,
    suite: Annotated[
        list[str] | None, _names("Only these suites of the configuration.", "GLOB")
    ] = None,
    tier: Annotated[str | None, typer.Option(help="A tier of the configuration.")] = None,
    config_file: Annotated[
        Path | None, typer.Option("--config", help="Read this instead of ctaudit.toml.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.01, max=86400, help="Seconds before a native run has hung.")
    ] = _DEFAULTS.timeout,
    inputs: Annotated[
        int, typer.Option(min=1, help="Inputs for each target, edge values among them.")
    ] = _DEFAULTS.inputs,
    seed: Annotated[
        int, typer.Option(min=0, max=2**63 - 1, help="Seed of the inputs.")
    ] = _DEFAULTS.seed,
    budget: Annotated[
        float, typer.Option(min=0, max=1e6, help="Multiplies the provers' budgets of steps.")
    ] = _DEFAULTS.budget,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", min=1, help="Jobs at once.  [default: all cores]")
    ] = None,
) -> None:
    """Build harnesses and check their targets. Flags after -- go to the compiler and linker."""
    selection = _selection(engines=engine, cc=cc, opt=opt, targets=target)
    suites: dict[str | None, Suite]
    if not files:
        path = config_file or Path(config.FILE_NAME)
        if not config_file and not path.exists():
            raise UsageError(f"name the files to check, or describe them in {path}")
        root = path.parent.resolve()
        suites = dict(config.load_suites(path, config.split_names(suite), tier).items())
    elif suite or tier or config_file:
        raise UsageError("--suite, --tier and --config do not go with files on the command line")
    else:
        root, suites = Path.cwd(), {None: Suite(files=files)}
    suites = {
        name: each.narrowed(selection).model_copy(update={"flags": each.flags + context.obj})
        for name, each in suites.items()
    }
    options = Options(timeout=timeout, seed=seed, inputs=inputs, budget=budget)
    with Bars() as bars:
        run = Audit(plan(suites, root), options, jobs or len(os.sched_getaffinity(0)), bars).run()
    run.tier = tier
    outputs.publish(run)
    raise typer.Exit(gate.exit_status(run))


def _selection(**lists: list[str] | None) -> Selection:
    try:
        return Selection.model_validate(lists)
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).removesuffix("s")
        cause = "needs a value" if first["type"] == "too_short" else first["msg"]
        raise UsageError(f"--{option}: {cause.removeprefix('Value error, ')}") from None
