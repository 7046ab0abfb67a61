"""Flags that a project already keeps elsewhere: compile_commands.json and pkg-config."""

import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, TypeAdapter, ValidationError

from ctaudit.errors import BuildError, UsageError
from ctaudit.reading.text import COMMANDS_LIMIT, read_flags, read_text
from ctaudit.toolchain.tools import run_tool

_FOLDERS = ("-I", "-isystem", "-iquote", "-idirafter")
_FILES = ("-include", "-imacros")
_MACROS = ("-D", "-U")
# Their values are dropped with them, so that none is mistaken for a flag.
_DROPPED_PAIRS = ("-o", "-MF", "-MT", "-MQ", "-Xlinker", "-Xassembler", "-mllvm", "-include-pch")
_OTHER_SPELLINGS = {
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--include-directory": "-I",
    "--include": "-include",
    "--imacros": "-imacros",
}
_SHAPES_CODE = re.compile(r"-(std=|m|f|pthread|ansi|-sysroot=|Wa,).*")
# In these a static library's command may differ from a shared one's.
_PACKAGING = re.compile(
    r"-f(no-)?(pic|pie|visibility).*|-D\w*(export|shared|static|dll|pic).*", re.I
)
# What ctaudit sets for itself, and what only instruments or annotates a build.
_NOT_FOR_US = re.compile(
    r"-f(no-)?(lto|fat-lto|sanitize|profile|coverage|test-coverage|diagnostics|color|\w+-prefix-map"
    r"|module|deps|pch).*"
)
# Each option with its value.
_Flags = list[tuple[str, ...]]


class _Command(BaseModel):
    directory: str
    file: str
    arguments: list[str] | None = None
    command: str = ""


class CompileCommands:
    def __init__(self, path: Path) -> None:
        self._path = path / "compile_commands.json" if path.is_dir() else path
        self._commands: dict[Path, list[_Flags]] = {}
        for command in self._read():
            folder = self._path.parent / command.directory
            try:
                words = command.arguments or shlex.split(command.command)
                if not words:
                    raise ValueError("it has neither `arguments` nor `command`")
                if len(words) == 1 or any("\u00a0-" in word for word in words):
                    raise ValueError("its words run together; separate them with plain spaces")
                flags = [*_kept(_plain(words[1:], folder), folder)]
                self._commands.setdefault((folder / command.file).resolve(), []).append(flags)
            except RecursionError:
                raise UsageError(
                    f"{self._path}: the response files of {command.file} include each other"
                ) from None
            # RuntimeError is a loop of symbolic links.
            except (ValueError, OSError, RuntimeError) as error:
                raise UsageError(f"{self._path}: the command of {command.file}: {error}") from None

        # A database from Windows has its own separator.
        self._namesakes: dict[str, list[Path]] = defaultdict(list)
        for listed in self._commands:
            self._namesakes[PureWindowsPath(listed).name].append(listed)

    def _read(self) -> list[_Command]:
        try:
            commands = TypeAdapter(list[_Command]).validate_python(
                json.loads(read_text(self._path, COMMANDS_LIMIT))
            )
        except json.JSONDecodeError as error:
            raise UsageError(f"{self._path}:{error.lineno}: not JSON: {error.msg}") from None
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"[{key}]" for key in first["loc"])
            raise UsageError(
                f"{self._path}: not a compilation database: {where} {first['msg']}"
            ) from None
        except (RecursionError, ValueError):
            raise UsageError(
                f"{self._path}: it is nested too deeply, or a number is too long"
            ) from None
        if not commands:
            raise UsageError(f"{self._path} lists no command")
        return commands

    def flags(self, root: Path, sources: Sequence[str]) -> dict[str, list[str]]:
        """A file that it does not list, as a harness, borrows from the others."""
        own = {source: self._own_flags(root, source) for source in sources}
        listed = [groups for groups in own.values() if groups is not None]
        others = listed or [commands[0] for commands in self._commands.values()]
        shared = [
            group
            for group in dict.fromkeys(group for groups in others for group in groups)
            if group[0].startswith(_FOLDERS + _MACROS)
            # Inline functions choose their code by the instruction set.
            or (group[0].startswith("-m") and all(group in groups for groups in others))
        ]
        return {
            source: [word for group in (shared if groups is None else groups) for word in group]
            for source, groups in own.items()
        }

    def _own_flags(self, root: Path, source: str) -> _Flags | None:
        path = (root / source).resolve()
        if path not in self._commands:
            for moved in (p for p in self._namesakes[path.name] if not os.path.lexists(p)):
                raise UsageError(
                    f"{self._path} lists {moved}, which does not exist, and not {source}; "
                    "make it again in this folder"
                )
            return None
        commands = [set(flags) for flags in self._commands[path]]
        differing = sorted(
            " ".join(group)
            for group in set.union(*commands) - set.intersection(*commands)
            if not group[0].startswith(_FOLDERS) and not _PACKAGING.fullmatch(group[0])
        )
        if differing:
            raise UsageError(
                f"{self._path} builds {source} in several ways ({', '.join(differing)}); "
                "keep one of its commands, or give the flags as `flag_sets`"
            )
        return self._commands[path][0]


def _plain(command: Sequence[str], folder: Path) -> Iterator[str]:
    """With response files read, and each option in its usual spelling."""
    words = iter(command)
    for word in words:
        name, _, value = word.partition("=")
        if word.startswith("@"):
            yield from _plain(read_flags(folder / word[1:]), folder)
        elif word.startswith("-Wp,"):
            yield from word.split(",")[1:]
        elif word in ("-Xclang", "-Xpreprocessor"):
            inner = next(words, "")
            # CMake passes a precompiled header so. Other inner options are not the driver's.
            if not inner.startswith("-") or inner.startswith(_FILES + _MACROS):
                yield inner
        elif name in _OTHER_SPELLINGS:
            yield from (_OTHER_SPELLINGS[name], value or next(words, ""))
        elif name == "--std":
            yield f"-std={value or next(words, '')}"
        elif name == "--sysroot":
            yield f"--sysroot={folder / (value or next(words, ''))}"
        else:
            yield word


def _kept(words: Iterator[str], folder: Path) -> Iterator[tuple[str, ...]]:
    for word in words:
        option = next((o for o in _FOLDERS + _FILES + _MACROS if word.startswith(o)), None)
        if word in _DROPPED_PAIRS:
            next(words, None)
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
