"""Symbols and code of a 64-bit ELF file.

A run opens hundreds of them, and pyelftools takes fifty times as long over these three tables.
"""

import bisect
import functools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ctaudit.model.errors import BuildError

_MAGIC = b"\x7fELF\x02\x01"
# Each skips the fields that are not used.
_HEADER = struct.Struct("<32xQQ8xH2xH")
_SEGMENT = struct.Struct("<IIQQ8xQ16x")
_SECTION = struct.Struct("<4xI16xQQI20x")
_SYMBOL = struct.Struct("<IBxHQQ")
_LOAD, _EXECUTABLE = 1, 1
_SYMBOL_TABLES = (2, 11)  # SHT_SYMTAB, SHT_DYNSYM
_FUNCTION_TYPES = (2, 10)  # STT_FUNC, STT_GNU_IFUNC
_LOCAL = 0


class NotElfError(BuildError):
    """The file is damaged, or of another kind, such as an archive or a linker script."""


class Function(NamedTuple):
    start: int
    size: int
    name: str


class _Symbols(NamedTuple):
    defined: set[str]
    undefined: set[str]
    exported: set[str]
    functions: list[Function]


class Elf:
    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        try:
            if not data.startswith(_MAGIC):
                raise ValueError
            segments_at, sections_at, segment_count, section_count = _HEADER.unpack_from(data)
            if sections_at and not section_count:  # Too many for the header's field.
                section_count = _SECTION.unpack_from(data, sections_at)[2]
            self._segments = [
                (address, bool(flags & _EXECUTABLE), data[at : at + size])
                for kind, flags, at, address, size in _table(
                    _SEGMENT, data, segments_at, segment_count
                )
                if kind == _LOAD
            ]
            sections = _table(_SECTION, data, sections_at, section_count)
            self._tables = [
                (data[at : at + size], data[sections[link][1] :][: sections[link][2]])
                for kind, at, size, link in sections
                if kind in _SYMBOL_TABLES
            ]
        except (ValueError, IndexError, OverflowError, struct.error):
            raise NotElfError(f"{path} is not a 64-bit ELF file") from None

    @functools.cached_property
    def _symbols(self) -> _Symbols:
        found = _Symbols(set(), set(), set(), [])
        for table, strings in self._tables:
            for name_at, info, section, value, size in _SYMBOL.iter_unpack(table):
                name = strings[name_at : strings.index(0, name_at)].decode(errors="replace")
                if name:
                    (found.defined if section else found.undefined).add(name)
                if section and info >> 4 != _LOCAL:
                    found.exported.add(name)
                if section and info & 15 in _FUNCTION_TYPES:
                    found.functions.append(Function(value, size, name))
        found.functions.sort()
        return found

    @property
    def defined(self) -> set[str]:
        return self._symbols.defined

    @property
    def undefined(self) -> set[str]:
        return self._symbols.undefined

    @property
    def exported(self) -> set[str]:
        """Those that other objects can link to."""
        return self._symbols.exported

    @property
    def functions(self) -> list[Function]:
        return self._symbols.functions

    def function_at(self, offset: int) -> Function | None:
        functions = self.functions
        index = bisect.bisect_right(functions, offset, key=lambda function: function.start)
        if index and offset < functions[index - 1].start + functions[index - 1].size:
            return functions[index - 1]
        return None

    def loads(self, text: bytes) -> bool:
        """Whether the text is in the part of the file that the program sees."""
        return any(text in content for _, _, content in self._segments)

    def code_segments(self) -> Iterator[tuple[int, bytes]]:
        return ((start, content) for start, is_code, content in self._segments if is_code)

    def code_at(self, offset: int, size: int) -> bytes:
        for start, code in self.code_segments():
            if start <= offset < start + len(code):
                return code[offset - start : offset - start + size]
        return b""


def _table(layout: struct.Struct, data: bytes, start: int, count: int) -> list[tuple[int, ...]]:
    return [layout.unpack_from(data, start + number * layout.size) for number in range(count)]


@functools.lru_cache(maxsize=128)
def read_elf(path: Path) -> Elf:
    return Elf(path)
