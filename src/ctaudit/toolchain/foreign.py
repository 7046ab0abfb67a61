"""Programs that another build system makes, and the runtime that they link."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ctaudit.model.errors import UsageError
from ctaudit.toolchain.build import Builder
from ctaudit.toolchain.cache import Cache
from ctaudit.toolchain.compilers import Compiler
from ctaudit.toolchain.program import Executable
from ctaudit.toolchain.recipe import Recipe
from ctaudit.toolchain.tools import run_tool

# runtime/core/server.c holds the same number.
PROTOCOL = 7
_STAMP = re.compile(rb"ctaudit runtime, protocol (\d+)\0")


def runtime_object(cache: Cache, compiler: Compiler) -> Path:
    """One object, since a linker would leave an archive's constructors out."""
    builder, recipe = Builder(cache), Recipe()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        parts = [
            *pool.map(partial(builder.compile_runtime, recipe, compiler), recipe.runtime_sources()),
            builder.compile_controls(recipe, compiler),
        ]

    def make(output: Path) -> list[Path]:
        run_tool([compiler.path, "-r", "-nostdlib", *parts, "-o", output])
        return parts

    return cache.fetch(parts, "ctaudit-runtime.o", make)


def open_binary(root: Path, file: str) -> Executable:
    """A program without the runtime is never started: it would do its real work."""
    path = (root / file).absolute()
    try:
        stamp = _STAMP.search(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    if stamp is None:
        raise UsageError(f"{file} lacks ctaudit's runtime; link it with $(ctaudit runtime --libs)")
    if int(stamp[1]) != PROTOCOL:
        raise UsageError(
            f"{file} holds the runtime of another ctaudit; link it again with "
            "$(ctaudit runtime --libs), or with a new object from `ctaudit runtime --copy`"
        )
    if not os.access(path, os.X_OK):
        raise UsageError(f"{file} is not an executable program")
    return Executable(path, root)
