"""Symbols and code of an ELF file."""

import bisect
import functools
import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

_FUNCTION_TYPES = (2, 10)  # STT_FUNC, STT_GNU_IFUNC
_LOCAL = 0
_SYMBOL = struct.Struct("<IBBHQQ")


class Function(NamedTuple):
    start: int
    size: int
    name: str


class Elf:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.defined: set[str] = set()
        self.undefined: set[str] = set()
        # Those that other objects can link to.
        self.exported: set[str] = set()
        self.functions: list[Function] = []
        file = ELFFile(io.BytesIO(path.read_bytes()))
        for section in file.iter_sections():
            if section["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM"):
                self._add_symbols(section.data(), section.stringtable.data())
        self.functions.sort()
        self._code: list[tuple[int, bytes]] = [
            (segment["p_vaddr"], segment.data())
            for segment in file.iter_segments("PT_LOAD")
            if segment["p_flags"] & 1
        ]

    def _add_symbols(self, table: bytes, strings: bytes) -> None:
        # Unpacked here because pyelftools takes fifty times as long over each symbol.
        for name_at, info, _, section, value, size in _SYMBOL.iter_unpack(table):
            name = strings[name_at : strings.index(0, name_at)].decode(errors="replace")
            if name:
                (self.defined if section else self.undefined).add(name)
            if section and info >> 4 != _LOCAL:
                self.exported.add(name)
            if section and info & 15 in _FUNCTION_TYPES:
                self.functions.append(Function(value, size, name))

    def function_at(self, offset: int) -> Function | None:
        index = bisect.bisect_right(self.functions, offset, key=lambda function: function.start)
        if index and offset < self.functions[index - 1].start + self.functions[index - 1].size:
            return self.functions[index - 1]
        return None

    def code_segments(self) -> Iterator[tuple[int, bytes]]:
        return iter(self._code)

    def code_at(self, offset: int, size: int) -> bytes:
        for start, code in self._code:
            if start <= offset < start + len(code):
                return code[offset - start : offset - start + size]
        return b""


@functools.lru_cache(maxsize=128)
def read_elf(path: Path) -> Elf:
    return Elf(path)
