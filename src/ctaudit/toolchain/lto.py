"""Link-time optimisation of the code under test.

It acts between the user's files, prebuilt ones too. A harness takes part only in its optimised form
(forms.py), so the first form is not specialised for its arguments. The optimiser must keep every
global symbol, as for a library: else it would delete the work whose result only an uncalled
function reads.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ctaudit.binary.elf import read_elf
from ctaudit.model.errors import BuildError
from ctaudit.toolchain.arguments import Arguments
from ctaudit.toolchain.compilers import Compiler
from ctaudit.toolchain.tools import run_tool

# An exported function is neither dropped nor specialised for its callers.
KEEP_SYMBOLS = "-Wl,--export-dynamic"
_LLVM_BITCODE = b"BC\xc0\xde"
_ARCHIVE, _THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
_GCC_SECTION, _GCC_ONLY = b".gnu.lto_.opts\0", b"__gnu_lto_slim\0"


def link_flags(compiler: Compiler, arguments: Arguments, objects: Iterable[Path]) -> list[str]:
    """Empty if nothing is left to optimise. `objects` are the sources' code without LTO."""
    prebuilt = [path for path in arguments.linked_files() if _holds_ir(compiler, path)]
    flag = arguments.lto() or (prebuilt and "-flto")
    if not flag:
        return []
    # The option reaches prebuilt symbols, and the list reaches hidden ones.
    kept = sorted({name for path in objects for name in read_elf(path).exported})
    return [flag, KEEP_SYMBOLS, *(f"-Wl,-u,{name}" for name in kept)]


def _holds_ir(compiler: Compiler, path: Path) -> bool:
    """Whether this compiler would generate the file's code while it links."""
    found = False
    for member in _members(path):
        is_llvm = member.startswith(_LLVM_BITCODE)
        is_gcc = member.startswith(b"\x7fELF") and _GCC_SECTION in member
        if is_llvm and not compiler.is_clang:
            raise BuildError(f"{path.name} holds Clang's -flto bitcode; give that Clang as --cc")
        if is_gcc and compiler.is_clang and _GCC_ONLY in member:
            raise BuildError(f"{path.name} holds gcc's -flto bytecode; give that gcc as --cc")
        found |= is_llvm if compiler.is_clang else is_gcc
    return found


def _members(path: Path) -> Iterator[bytes]:
    """The objects in an archive, or else the file itself."""
    if ".so" in path.suffixes:
        return
    data = path.read_bytes()
    if data.startswith(_THIN_ARCHIVE):
        named = (path.parent / name for name in run_tool(["ar", "t", path]).splitlines())
        yield from (member.read_bytes() for member in named if member.is_file())
    elif data.startswith(_ARCHIVE):
        at = len(_ARCHIVE)
        # A member follows a header of 60 bytes, which gives its size in decimal.
        while (size := data[at + 48 : at + 58].strip()).isdigit():
            yield data[at + 60 : at + 60 + int(size)]
            at += 60 + int(size) + int(size) % 2
    else:
        yield data
