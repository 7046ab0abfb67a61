"""Prints lines, in colour where that is wanted."""

import os
import sys
from collections.abc import Iterable

from ctaudit.report.text import Line


def show(lines: Iterable[Line]) -> None:
    if not sys.stdout.isatty() and "FORCE_COLOR" not in os.environ:
        print("\n".join(line.plain for line in lines), flush=True)
        return
    # Loading these takes a tenth of a short run.
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    for line in lines:
        console.print(Text.assemble(*line.parts))
