"""Finds compilers and runs tools."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ctaudit.errors import BuildError, UsageError
from ctaudit.toolchain.cache import hash_file

_MESSAGE_LINES = 30


@dataclass(frozen=True)
class Compiler:
    name: str
    path: str
    version: str
    is_clang: bool
    major: int
    # Changes whenever the program does.
    identity: str


def run_tool(command: Sequence[str | Path], cwd: Path | None = None) -> str:
    """Returns what a build tool prints, or raises BuildError with its complaint."""
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or [f"{command[0]} failed and said nothing"]
        first = next((i for i, line in enumerate(lines) if "error" in line), 0)
        start = 0 if len(lines) <= _MESSAGE_LINES else max(first - 5, 0)
        raise BuildError("\n".join(lines[start : start + _MESSAGE_LINES]))
    return done.stdout


@functools.cache
def tool_identity(name: str) -> str | None:
    """Changes whenever the program of this name on PATH does."""
    path = shutil.which(name)
    if path is None:
        return None
    try:
        version = run_tool([path, "--version"])
    except BuildError as error:
        version = str(error)
    return f"{path} {version} {hash_file(path)}"


def newest_on_path(program: str) -> str | None:
    """The name of the highest PROGRAM-NN on PATH, or else of PROGRAM itself."""
    numbered = {
        int(found[1]): found[0]
        for folder in os.get_exec_path()
        for path in Path(folder).glob(f"{program}-[0-9]*")
        if (found := re.fullmatch(rf"{program}-(\d+)", path.name)) and shutil.which(path.name)
    }
    if numbered:
        return numbered[max(numbered)]
    return program if shutil.which(program) else None


@functools.cache
def find_compiler(name: str) -> Compiler:
    """Where only numbered Clangs are installed, as on Debian, "clang" means the newest."""
    path = shutil.which(name)
    if path is None and name == "clang" and (numbered := newest_on_path(name)):
        path = shutil.which(numbered)
    if path is None:
        raise UsageError(f"compiler '{name}' was not found on PATH")
    path = str(Path(path).absolute())
    try:
        version = run_tool([path, "--version"]).partition("\n")[0]
        macros = run_tool([path, "-dM", "-E", "-x", "c", os.devnull])
    except BuildError as error:
        raise UsageError(f"'{name}' does not work as a C compiler: {error}") from None
    major = re.search(r"__clang_major__ (\d+)", macros) or re.search(r"__GNUC__ (\d+)", macros)
    if major is None or "__x86_64__" not in macros:
        raise UsageError(f"'{name}' is not a gcc or Clang for x86-64")
    status = Path(path).stat()
    identity = f"{path} {version} {status.st_size} {status.st_mtime_ns} {macros}"
    return Compiler(name, path, version, "__clang__" in macros, int(major[1]), identity)


def default_compilers() -> list[Compiler]:
    """gcc and the newest Clang, as far as they are installed."""
    found = [find_compiler("gcc")] if shutil.which("gcc") else []
    names = filter(None, (newest_on_path("clang"), shutil.which("clang") and "clang"))
    if clangs := [find_compiler(name) for name in names]:
        found.append(max(clangs, key=lambda compiler: compiler.major))
    if not found:
        raise UsageError("neither gcc nor Clang was found on PATH")
    return found
