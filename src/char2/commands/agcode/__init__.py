"""`char2 agcode`: diffusion matrices from algebraic-geometry codes.

A command that yields a matrix prints everything else as comments, so its output is valid input.
"""

import typer

from char2.commands.agcode.matrices import branch, cost, kernel
from char2.commands.agcode.orders import build, search
from char2.commands.agcode.symmetries import automorphisms, orbits

agcode = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Build, measure and search for diffusion matrices from codes on curves.",
)
for command in build, cost, branch, automorphisms, orbits, search, kernel:
    agcode.command()(command)
