"""The options and the ending that `check`, `merge` and `report` share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from ctaudit.cli.console import show
from ctaudit.model.results import Run
from ctaudit.report import files, rerun, terminal
from ctaudit.report.formats import FORMATS
from ctaudit.toolchain.cache import default_folder, digest_of

_VERBOSE = typer.Option("--verbose", "-v", help="List every check, and the leaks that pass.")


@dataclass(frozen=True)
class Outputs:
    # By format.
    paths: dict[str, Path]
    verbose: bool

    def publish(self, run: Run) -> None:
        for name, path in self.paths.items():
            files.write(path, FORMATS[name].render(run))
        show(terminal.render(run, self.verbose, self._update_command(run)))

    def _update_command(self, run: Run) -> str | None:
        """It needs the results, so they go into the cache if the user keeps them nowhere."""
        if not any(f.outgrown and not f.intended for r in run.results for f in r.findings()):
            return None
        saved = self.paths.get("json")
        if saved is None or not saved.is_file():
            saved = default_folder() / "outgrown" / f"{digest_of([run.root, run.shard])}.json"
            files.prepare(saved)
            files.write(saved, FORMATS["json"].render(run))
        return rerun.update_command(run, saved)


def with_outputs(command: Callable[..., None]) -> Callable[..., None]:
    """Turns the command's parameter `outputs` into one option for each format."""

    @functools.wraps(command)
    def wrapper(verbose: bool, **arguments: Any) -> None:
        paths = {name: path for name in FORMATS if (path := arguments.pop(name))}
        files.prepare_all(paths.values())
        command(outputs=Outputs(paths, verbose), **arguments)

    signature = inspect.signature(command)
    parameters = [
        *(own for own in signature.parameters.values() if own.name != "outputs"),
        *(
            _option(name, Annotated[Path | None, typer.Option(help=each.help)], None)
            for name, each in FORMATS.items()
        ),
        _option("verbose", Annotated[bool, _VERBOSE], False),
    ]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(wrapper)["__signature__"] = signature.replace(parameters=parameters)
    return wrapper


def _option(name: str, annotation: object, default: object) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)
