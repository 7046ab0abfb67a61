"""Finds the function of a --call among the user's files."""

from collections.abc import Sequence
from pathlib import Path

from ctaudit.errors import BuildError, unknown_name
from ctaudit.toolchain.calls import Call
from ctaudit.toolchain.elf import NotElfError, read_elf
from ctaudit.toolchain.prototypes import Prototype, read_prototype

# Each as the name that the user gave, and its object.
Files = Sequence[tuple[str, Path]]


def find_callee(call: Call, files: Files) -> tuple[str | None, Prototype | None]:
    for name, path in files:
        try:
            if call.function in read_elf(path).exported:
                return name, read_prototype(path, call.function)
        except NotElfError:
            continue  # An archive or a linker script, which is left to the linker.
    return None, None


def explain_missing(call: Call, files: Files, error: BuildError) -> BuildError:
    """The linker's complaint, in better words if it is about the function itself."""
    function = call.function
    if f"`{function}'" not in str(error) and f"symbol: {function}\n" not in f"{error}\n":
        return error
    if any(function in read_elf(path).exported for _, path in files):
        return error
    for name, path in files:
        if function in read_elf(path).defined or read_prototype(path, function):
            return BuildError(
                f"{function} is static or C++ in {name}; call it from a harness that includes "
                "that file"
            )
    known = (function.name for _, path in files for function in read_elf(path).functions)
    return BuildError(unknown_name("function", function, known))
