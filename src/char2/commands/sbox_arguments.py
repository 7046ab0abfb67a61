"""How the `char2 sbox` commands take a table."""

from typing import Annotated

import typer

from char2.sbox.table import MAX_BITS

Source = Annotated[
    str,
    typer.Argument(
        metavar="TABLE", help="S(0), S(1), ...: a file, - for standard input, or the numbers."
    ),
]
OutputBits = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_BITS, help="The width of an output. [default: the widest entry's]"),
]
