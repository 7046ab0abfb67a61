"""The options and forms of output that subcommands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from char2.tables import SCHEMA, Base

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
NumberBase = Annotated[
    Base | None,
    typer.Option(
        "--base",
        case_sensitive=False,
        help="The base of numbers without 0x, where the input leaves it open.",
    ),
]


def print_json(**fields: object) -> None:
    print(json.dumps({"schema": SCHEMA, **fields}))


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the work done so far. The bar shows only on a terminal."""
    from rich.console import Console  # slow to import, and most commands show no bar
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)
