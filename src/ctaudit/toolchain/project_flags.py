"""Flags that a project already keeps elsewhere: compile_commands.json and pkg-config."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ctaudit.config import read_text
from ctaudit.errors import BuildError, UsageError
from ctaudit.toolchain.compilers import run_tool

_FOLDERS = ("-I", "-isystem", "-iquote", "-idirafter")
_FILES = ("-include", "-imacros")
_MACROS = ("-D", "-U")
# Their values are dropped with them, so that none is mistaken for a flag.
_DROPPED_PAIRS = ("-o", "-MF", "-MT", "-MQ", "-Xclang", "-Xlinker", "-Xassembler", "-mllvm")
_SHAPES_CODE = re.compile(r"-(std=|m|f|pthread|ansi|-sysroot=|Wa,).*")
# What ctaudit sets for itself, and what only instruments or annotates a build.
_NOT_FOR_US = re.compile(
    r"-f(no-)?(lto|fat-lto|sanitize|profile|coverage|test-coverage|diagnostics|color|\w+-prefix-map"
    r"|module|deps|pch).*"
)


class _Command(BaseModel):
    directory: str
    file: str
    arguments: list[str] | None = None
    command: str = ""


class CompileCommands:
    def __init__(self, path: Path) -> None:
        self._path = path / "compile_commands.json" if path.is_dir() else path
        self._first: dict[Path, list[tuple[str, ...]]] = {}
        for command in self._read():
            folder = self._path.parent / command.directory
            try:
                words = command.arguments or shlex.split(command.command)
            except ValueError as error:
                raise UsageError(f"{self._path}: the command of {command.file}: {error}") from None
            self._first.setdefault((folder / command.file).resolve(), [*_kept(words, folder)])

    def _read(self) -> list[_Command]:
        try:
            commands = TypeAdapter(list[_Command]).validate_python(
                json.loads(read_text(self._path))
            )
        except json.JSONDecodeError as error:
            raise UsageError(f"{self._path}:{error.lineno}: not JSON: {error.msg}") from None
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"[{key}]" for key in first["loc"])
            raise UsageError(
                f"{self._path}: not a compilation database: {where} {first['msg']}"
            ) from None
        if not commands:
            raise UsageError(f"{self._path} lists no command")
        return commands

    def flags(self, root: Path, sources: Sequence[str]) -> dict[str, list[str]]:
        """A file that it does not list, as a harness, gets the others' folders and macros."""
        own = {source: self._first.get((root / source).resolve()) for source in sources}
        listed = [groups for groups in own.values() if groups is not None]
        shared = dict.fromkeys(
            group
            for groups in listed or self._first.values()
            for group in groups
            if group[0].startswith(_FOLDERS + _MACROS)
        )
        return {
            source: [word for group in (shared if groups is None else groups) for word in group]
            for source, groups in own.items()
        }


def _kept(command: Sequence[str], folder: Path) -> Iterator[tuple[str, ...]]:
    words = iter(command[1:])
    for word in words:
        option = next((o for o in _FOLDERS + _FILES + _MACROS if word.startswith(o)), None)
        if word in _DROPPED_PAIRS:
            next(words, None)
        elif word.startswith("@"):
            yield from _kept(["", *shlex.split(read_text(folder / word[1:]))], folder)
        elif option:
            value = word.removeprefix(option) or next(words, "")
            if option in _FILES:
                yield option, str(folder / value) if (folder / value).is_file() else value
            else:
                yield (option + (value if option in _MACROS else str((folder / value).resolve())),)
        elif _SHAPES_CODE.fullmatch(word) and not _NOT_FOR_US.fullmatch(word):
            yield (word,)


def package_flags(packages: Sequence[str]) -> list[str]:
    if not packages:
        return []
    try:
        flags = shlex.split(run_tool(["pkg-config", "--cflags", "--libs", "--", *packages]))
    except BuildError as error:
        raise UsageError(f"pkg-config {' '.join(packages)}: {error}") from None
    return [flag for flag in flags if not flag.startswith("-O")]
