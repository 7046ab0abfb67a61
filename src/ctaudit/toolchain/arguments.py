"""Sorts the user's files and flags by the build step that they belong to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ctaudit.errors import UsageError
from ctaudit.reading.text import read_flags
from ctaudit.toolchain.calls import Call

CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".C")
ASSEMBLY_SUFFIXES = (".s", ".S")
_SOURCE_SUFFIXES = (".c", *CXX_SUFFIXES, *ASSEMBLY_SUFFIXES)
_PREBUILT = re.compile(r".*\.(o|a|so(\.\d+)*)")
_JOINED = ("-I", "-L", "-l", "-D", "-U", "-iquote", "-isystem", "-idirafter")
_PAIRED = ("-include", "-imacros", "-Xlinker", "-Xclang", "-mllvm", "--param", "-z", "-u", "-T")
_LINK_ONLY = re.compile(
    r"-(l|L|Wl,|fuse-ld=|static).*|-(Xlinker|z|u|T|pie|no-pie|rdynamic)", re.DOTALL
)
_REFUSED = {
    r"-O.*": "levels are chosen with --opt, so that each result names its own",
    r"-(o|c|S|E|s|shared|m32)": "ctaudit builds a 64-bit program with symbols",
    r"-fsanitize=.*": "a sanitizer adds branches that do not ship",
    # The compiler would take the second for part of the first, and say nothing.
    r"""-[DU]\w+\s+-.*|-[DUI][^"']*\s-[DU][A-Za-z_].*""": "give each flag as a word of its own",
    ".*\u00a0-.*": "a no-break space does not separate flags",
    "[\u2010-\u2015\u2212].*": "it starts with a typographic dash, not with -",
}


@dataclass(frozen=True)
class Arguments:
    """Paths are as the user wrote them, relative to `root`."""

    root: Path
    sources: tuple[str, ...]
    prebuilt: tuple[str, ...]
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    calls: tuple[Call, ...] = ()
    # For single sources, from a compilation database.
    own_flags: tuple[tuple[str, tuple[str, ...]], ...] = ()

    def flags_for(self, source: str) -> tuple[str, ...]:
        return dict(self.own_flags).get(source, ()) + self.compile_flags

    def flags(self) -> list[str]:
        """All that any step is given."""
        own = dict.fromkeys(flag for _, flags in self.own_flags for flag in flags)
        return [*own, *self.compile_flags, *self.link_flags]

    def folders(self, *options: str) -> list[Path]:
        return [
            self.root / flag.removeprefix(option)
            for flag in self.flags()
            for option in options
            if flag.startswith(option)
        ]


def sort_arguments(root: Path, files: Sequence[str], flags: Sequence[str]) -> Arguments:
    inputs = list(files)
    compile_flags: list[str] = []
    link_flags: list[str] = []
    for group in _grouped(_without_response_files(root, flags)):
        for pattern, why in _REFUSED.items():
            if re.fullmatch(pattern, group[0]):
                raise UsageError(f"remove the flag {group[0]}: {why}")
        if _LINK_ONLY.fullmatch(group[0]) or (_PREBUILT.fullmatch(group[0]) and group[0][0] != "-"):
            link_flags += group  # Order matters to the linker, so libraries stay among its flags.
        elif group[0].startswith("-"):
            compile_flags += group
        else:
            inputs += group
    by_path: dict[Path, str] = {}
    for name in inputs:
        by_path.setdefault(_existing(root, name), name)
    inputs = list(by_path.values())
    for name in inputs:
        if not name.endswith(_SOURCE_SUFFIXES) and not _PREBUILT.fullmatch(name):
            raise UsageError(f"{name}: not a C, C++ or assembly source, an object or a library")
    return Arguments(
        root,
        tuple(name for name in inputs if name.endswith(_SOURCE_SUFFIXES)),
        tuple(name for name in inputs if not name.endswith(_SOURCE_SUFFIXES)),
        tuple(compile_flags),
        tuple(link_flags),
    )


def _existing(root: Path, name: str) -> Path:
    path = root / name
    try:
        if path.is_file():
            return path.resolve()
        cause = "not a file" if path.exists() else "no such file"
    except OSError as error:
        cause = str(error.strerror)
    raise UsageError(f"{name}: {cause}")


def _without_response_files(root: Path, flags: Sequence[str]) -> Iterator[str]:
    for flag in flags:
        yield from read_flags(root / flag[1:]) if flag.startswith("@") else [flag]


def _grouped(flags: Iterator[str]) -> Iterator[list[str]]:
    """Keeps each option with its value."""
    for flag in filter(None, flags):
        if flag not in _JOINED + _PAIRED:
            yield [flag]
        elif (value := next(flags, None)) is None:
            raise UsageError(f"the flag {flag} needs a value")
        else:
            yield [flag + value] if flag in _JOINED else [flag, value]
