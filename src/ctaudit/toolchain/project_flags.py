"""Flags that a project already keeps elsewhere: compile_commands.json and pkg-config."""

import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from ctaudit.config.suites import LEVELS
from ctaudit.config.text import COMMANDS_LIMIT, read_text
from ctaudit.model.errors import BuildError, UsageError
from ctaudit.toolchain.arguments import ASSEMBLY_SUFFIXES, CXX_SUFFIXES, is_language
from ctaudit.toolchain.flags import (
    FOLDERS,
    MACROS,
    Flag,
    is_for_linker,
    parse_flags,
    refusal,
    words_of,
)
from ctaudit.toolchain.tools import run_tool

# They name the command's own output, or only choose and format its messages.
_NOT_FOR_US = re.compile(
    r"-(c|o.*|dumpbase.*|dumpdir|aux-info|w|W(?![ap],).*|-?pedantic.*|Qunused-arguments|v"
    r"|f(no-)?(diagnostics|color-diagnostics|caret-diagnostics|ansi-escape-codes|message-length"
    r"|max-errors|error-limit|file-prefix-map|macro-prefix-map|pch-timestamp).*)"
)
# In these a static library's command may differ from a shared one's.
_PACKAGING = re.compile(
    r"-f(no-)?(pic|pie|visibility).*|-D\w*(export|shared|static|dll|pic).*", re.I
)
# What follows each of these is a path, which starts from the command's folder.
_BEFORE_PATH = re.compile(
    r"(-B|-Wa,-I|--(sysroot|config|gcc-toolchain|gcc-install-dir)=|-specs=|-iplugindir="
    r"|-f[\w-]*(plugin|profile|-list|-file|-path|-mapper|-dir)[\w-]*=(list=)?|-Wa,@)(?P<path>.+)"
)
# A harness is written in a dialect of its own, and needs the system's headers.
_NOT_LENT = re.compile(r"-(std=.*|ansi|x.*|nostdinc.*|include-pch|fmodule.*)")
_READS_PROFILE = re.compile(r"-fprofile-(instr-)?use(=.*)?")
_INPUT = re.compile(r".*\.(c|cc|cpp|cxx|C|s|S|o|a|so)")
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">\0]+)', re.MULTILINE)
_Flags = tuple[Flag, ...]


class Way(NamedTuple):
    """One way in which a project builds its files."""

    by_source: dict[str, tuple[str, ...]]
    # What the files have in common, with which the project would also link them.
    for_linking: tuple[str, ...]


class _Command(BaseModel, defer_build=True):
    directory: str
    file: str
    arguments: list[str] | None = None
    command: str = ""


class CompileCommands:
    def __init__(self, path: Path) -> None:
        self._path = path / "compile_commands.json" if path.is_dir() else path
        self._commands: dict[Path, list[_Flags]] = {}
        self._spellings: dict[Path, str] = {}
        for command in self._read():
            folder = self._path.parent / command.directory
            try:
                words = command.arguments or shlex.split(command.command)
                if not words:
                    raise ValueError("it has neither `arguments` nor `command`")
                if len(words) == 1 or any("\u00a0-" in word for word in words):
                    raise ValueError("its words run together; separate them with plain spaces")
                listed = (folder / command.file).resolve()
                self._commands.setdefault(listed, []).append((*_kept(words, folder, listed),))
                self._spellings[listed] = command.file
            # RuntimeError is a loop of symbolic links.
            except (ValueError, OSError, RuntimeError, UsageError) as error:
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

    def levels(self, root: Path, sources: Sequence[str]) -> list[str]:
        """The optimisation levels that the commands of these files name."""
        own = [flags for source in sources for flags in self._listed(root, source)]
        commands = own or [commands[0] for commands in self._commands.values()]
        return [level for flags in commands for level in levels_in(words_of(flags))]

    def ways(self, root: Path, sources: Sequence[str]) -> list[Way]:
        """There are several where a project builds both a static and a shared library."""
        own = {source: self._usable(root, source) for source in sources}
        return [
            self._way(
                {source: each[min(n, len(each) - 1)] for source, each in own.items() if each},
                sources,
            )
            for n in range(max([1, *map(len, own.values())]))
        ]

    def _way(self, listed: dict[str, _Flags], sources: Sequence[str]) -> Way:
        """A file that is not listed, such as a harness, borrows from the others."""
        others = listed or {
            str(path): tuple(flag for flag in commands[0] if not refusal(flag))
            for path, commands in self._commands.items()
        }
        by_source = {
            source: words_of(listed[source] if source in listed else _lent(others, source))
            for source in sources
        }
        linking = (
            flag
            for flag in _common([*listed.values()])
            if not flag[0].startswith((*FOLDERS, *MACROS, "-i"))
            and not _NOT_LENT.fullmatch(flag[0])
        )
        return Way(by_source, words_of(linking))

    def _usable(self, root: Path, source: str) -> list[_Flags]:
        """The file's distinct commands, without their levels."""
        commands = [
            tuple(flag for flag in flags if not flag[0].startswith("-O"))
            for flags in self._listed(root, source)
        ]
        every = dict.fromkeys(flag for flags in commands for flag in flags)
        for flag in every:
            if why := refusal(flag) or self._misses_profile(root, source, flag):
                raise UsageError(f"{self._path} builds {source} with {flag[0]}: {why}")
        differing = sorted(
            " ".join(flag)
            for flag in every.keys() - _common(commands)
            if not flag[0].startswith(FOLDERS) and not _PACKAGING.fullmatch(flag[0])
        )
        if differing:
            raise UsageError(
                f"{self._path} builds {source} in several ways ({', '.join(differing)}); "
                "keep one of its commands, or give the flags as `flag_sets`"
            )
        return [*dict.fromkeys(commands)]

    def _misses_profile(self, root: Path, source: str, flag: Flag) -> str | None:
        spelling = self._spellings.get((root / source).resolve(), source)
        if _READS_PROFILE.fullmatch(flag[0]) and spelling != source:
            return (
                f"a profile knows static functions by their file's name, so give it as {spelling}"
            )
        return None

    def _listed(self, root: Path, source: str) -> list[_Flags]:
        path = (root / source).resolve()
        if path not in self._commands:
            for moved in (p for p in self._namesakes[path.name] if not os.path.lexists(p)):
                raise UsageError(
                    f"{self._path} lists {moved}, which does not exist, and not {source}; "
                    "make it again in this folder"
                )
            return self._included(path)
        return self._commands[path]

    def _included(self, harness: Path) -> list[_Flags]:
        """A harness that includes a listed source compiles that file, and so needs its flags."""
        names = _INCLUDE.findall(os.fsdecode(harness.read_bytes())) if harness.is_file() else []
        for name in names:
            beside = (harness.parent / name).resolve()
            for listed in self._namesakes[Path(name).name]:
                if listed == beside or (not beside.exists() and str(listed).endswith(f"/{name}")):
                    return self._commands[listed]
        return []


def _common(commands: Sequence[_Flags]) -> list[Flag]:
    """In the order of the first. A flag that it repeats, as -Xclang's are, stays repeated."""
    shared = set.intersection(*map(set, commands)) if commands else set()
    return [flag for flags in commands[:1] for flag in flags if flag in shared]


def _lent(others: dict[str, _Flags], source: str) -> list[Flag]:
    """The inline code that a harness takes from the project's headers depends on all of these."""
    compiled = {
        name: flags for name, flags in others.items() if not name.endswith(ASSEMBLY_SUFFIXES)
    }
    is_cxx = source.endswith(CXX_SUFFIXES)
    alike = [flags for name, flags in compiled.items() if name.endswith(CXX_SUFFIXES) == is_cxx]
    every = dict.fromkeys(flag for flags in others.values() for flag in flags)
    return [flag for flag in every if flag[0].startswith(FOLDERS + MACROS)] + [
        flag
        for flag in _common(alike or [*compiled.values()] or [*others.values()])
        if not flag[0].startswith(FOLDERS + MACROS) and not _NOT_LENT.fullmatch(flag[0])
        if alike or flag[0].startswith(("-m", "-f"))
    ]


def _kept(command: Sequence[str], folder: Path, source: Path) -> Iterator[Flag]:
    """The flags of a command, as they must be written in any other folder."""
    # The compiler may follow a launcher, such as ccache.
    driver = [*takewhile(lambda word: not word.startswith(("-", "@")), command)]
    flags = [*parse_flags(command[max(len(driver), 1) :], folder)]
    is_cxx_driver = any(re.search(r"(g|c|clang)\+\+(-[\d.]+)?$", word) for word in driver)
    if is_cxx_driver and source.suffix == ".c" and not any(is_language(f[0]) for f in flags):
        yield ("-xc++",)
    # A precompiled header stands for the header that is included with it.
    has_header = any(flag[0] == "-include" for flag in flags)
    for flag in flags:
        meant = flag[1] if flag[0] == "-Xclang" else flag[0]
        if not flag[0].startswith("-"):
            # Any other word is the value of an option that we do not know.
            if not _INPUT.fullmatch(flag[0]) and (folder / flag[0]).resolve() != source:
                yield flag
        elif not (
            _NOT_FOR_US.fullmatch(meant)
            or is_for_linker(flag)
            or (flag[0] == "-include-pch" and has_header)
        ):
            yield _anchored(flag, folder)


def _anchored(flag: Flag, folder: Path) -> Flag:
    if len(flag) == 2:
        is_path = not flag[1].startswith("-") and os.path.lexists(folder / flag[1])
        return (flag[0], str(folder / flag[1])) if is_path else flag
    if option := next((option for option in FOLDERS if flag[0].startswith(option)), None):
        return (option + str((folder / flag[0].removeprefix(option)).resolve()),)
    found = _BEFORE_PATH.fullmatch(flag[0])
    if found and os.path.lexists(folder / found["path"]):
        return (flag[0][: found.start("path")] + str(folder / found["path"]),)
    return flag


def levels_in(words: Sequence[str]) -> list[str]:
    """The level that these flags choose, if they choose one."""
    named = [word[1:] for word in words if word.startswith("-O")][-1:]
    return [level if level in LEVELS else "O3" if level[1:] else "O1" for level in named]


def package_flags(packages: Sequence[str]) -> list[str]:
    if not packages:
        return []
    try:
        return shlex.split(run_tool(["pkg-config", "--cflags", "--libs", "--", *packages]))
    except BuildError as error:
        raise UsageError(f"pkg-config {' '.join(packages)}: {error}") from None
