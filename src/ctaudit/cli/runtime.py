"""`ctaudit runtime`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from ctaudit.model.errors import UsageError
from ctaudit.toolchain.cache import Cache, default_folder
from ctaudit.toolchain.compilers import default_compilers
from ctaudit.toolchain.foreign import runtime_object
from ctaudit.toolchain.lto import KEEP_SYMBOLS
from ctaudit.toolchain.recipe import COMPILE_FLAGS, LINK_FLAGS


def runtime(
    cflags: Annotated[bool, typer.Option("--cflags", help="For compiling a harness.")] = False,
    libs: Annotated[bool, typer.Option("--libs", help="For linking the program.")] = False,
    copy: Annotated[
        Path | None, typer.Option(metavar="FILE.o", help="Put the runtime's object here.")
    ] = None,
) -> None:
    """Print the flags with which your own build system makes a program for `check --binary`."""
    if not (cflags or libs or copy):
        raise UsageError("ask for --cflags, --libs or both")
    # The code under test may get these flags too, and must keep its link-time optimisation.
    words = [flag for flag in COMPILE_FLAGS if flag != "-fno-lto"] if cflags else []
    if libs or copy:
        made = runtime_object(Cache(default_folder()), default_compilers()[0])
        if copy:
            copy.write_bytes(made.read_bytes())
        words += [str(copy or made), *LINK_FLAGS, KEEP_SYMBOLS] if libs else []
    print(shlex.join(words))
