"""Sections, segments and symbols of a little-endian ELF file, of 32 or 64 bits.

Every check reads the symbols of its program and libraries. pyelftools takes about ten times as
long over them, and longer to import than a small proof takes.
"""

import bisect
import functools
import struct
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from ctaudit.model.errors import BuildError

_ELF32, _ELF64 = b"\x7fELF\x01\x01", b"\x7fELF\x02\x01"
_INTERPRETER, _THREAD_LOCAL = 3, 7
_LOAD, _EXECUTABLE, _WRITABLE = 1, 1, 2
_SYMBOL_TABLES = (2, 11)  # SHT_SYMTAB, SHT_DYNSYM
_RELOCATIONS = 4  # SHT_RELA
_VARIABLE_TYPE = 1  # STT_OBJECT
_INDIRECT_TYPE = 10  # STT_GNU_IFUNC
_FUNCTION_TYPES = (2, _INDIRECT_TYPE)  # STT_FUNC
_LOCAL = 0
# In the header, this says that the first section holds the real number.
_EXTENDED_INDEX = 0xFFFF


class Machine(IntEnum):
    I386 = 3
    ARM = 40
    X86_64 = 62
    AARCH64 = 183
    RISC_V = 243


class _Layouts(NamedTuple):
    """The records of one class of file. Each skips the fields that are not used."""

    header: str
    segment: str
    section: str
    symbol: str
    dynamic: str
    relocation: str


_LAYOUTS = {
    _ELF32: _Layouts("<18xH4xIII8xH2xHH", "<III4xIII4x", "<IIIIIII12x", "<IIIBxH", "<iI", "<II4x"),
    _ELF64: _Layouts("<18xH4xQQQ8xH2xHH", "<IIQQ8xQQ8x", "<IIQQQQI20x", "<IBxHQQ", "<qQ", "<QQ8x"),
}


class NotElfError(BuildError):
    """The file is damaged, or of another kind, such as an archive or a linker script."""


class Segment(NamedTuple):
    start: int
    # In memory, zeros follow the contents up to the size.
    contents: bytes
    size: int
    is_code: bool
    is_writable: bool


class Section(NamedTuple):
    name_offset: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    # The number of the section that holds its strings.
    link: int


class Symbol(NamedTuple):
    start: int
    size: int
    name: str


class _Symbols(NamedTuple):
    addresses: dict[str, int]
    exported: set[str]
    functions: list[Symbol]
    variables: list[Symbol]
    resolvers: list[Symbol]


class Elf:
    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        try:
            self.layouts = _LAYOUTS[self.data[:6]]
            self.bits = 32 * self.data[4]
            header = struct.unpack_from(self.layouts.header, self.data)
            self.machine, self.entry, self.headers_at, sections_at, self.header_count = header[:5]
            section_count, names = header[5:]
            self.segments = [*self._segments(_LOAD)]
            self.sections = self._sections(sections_at, section_count)
            if self.sections:
                is_extended = names == _EXTENDED_INDEX
                self.section_names = self.sections[self.sections[0].link if is_extended else names]
            self._tables = [
                (self.contents(section), self.contents(self.sections[section.link]))
                for section in self.sections
                if section.kind in _SYMBOL_TABLES
            ]
        except (LookupError, OverflowError, struct.error):
            raise NotElfError(f"{path} is not a little-endian ELF file") from None

    def _records(self, layout: str, start: int, count: int) -> list[tuple[int, ...]]:
        size = struct.calcsize(layout)
        return [struct.unpack_from(layout, self.data, start + n * size) for n in range(count)]

    def thread_image(self) -> bytes:
        """What each thread's own variables start as."""
        return b"".join(s.contents.ljust(s.size, b"\0") for s in self._segments(_THREAD_LOCAL))

    def _segments(self, wanted: int) -> Iterator[Segment]:
        for record in self._records(self.layouts.segment, self.headers_at, self.header_count):
            if self.bits == 64:
                kind, flags, at, address, stored, size = record
            else:
                kind, at, address, stored, size, flags = record
            if kind == wanted:
                access = bool(flags & _EXECUTABLE), bool(flags & _WRITABLE)
                yield Segment(address, self.data[at : at + stored], size, *access)

    def _sections(self, start: int, count: int) -> list[Section]:
        if start and not count:  # There are too many for the header's field.
            count = Section(*self._records(self.layouts.section, start, 1)[0]).size
        return [Section(*record) for record in self._records(self.layouts.section, start, count)]

    def contents(self, section: Section) -> bytes:
        return self.data[section.offset : section.offset + section.size]

    def name_of(self, section: Section) -> str:
        return _string(self.data, self.section_names.offset + section.name_offset)

    @functools.cached_property
    def _symbols(self) -> _Symbols:
        found = _Symbols({}, set(), [], [], [])
        # On Arm, the lowest bit of a function's address only marks Thumb code.
        code_mask = ~int(self.machine == Machine.ARM)
        for table, strings in self._tables:
            for record in struct.iter_unpack(self.layouts.symbol, table):
                if self.bits == 64:
                    name_offset, info, section, address, size = record
                else:
                    name_offset, address, size, info, section = record
                if not section:
                    continue
                name = _string(strings, name_offset)
                if info & 15 in _FUNCTION_TYPES:
                    address &= code_mask
                    found.functions.append(Symbol(address, size, name))
                    if info & 15 == _INDIRECT_TYPE:
                        found.resolvers.append(found.functions[-1])
                elif info & 15 == _VARIABLE_TYPE:
                    found.variables.append(Symbol(address, size, name))
                if info >> 4 != _LOCAL:
                    found.exported.add(name)
                found.addresses[name] = address
        found.addresses.pop("", None)
        found.functions.sort()
        return found

    @property
    def addresses(self) -> dict[str, int]:
        return self._symbols.addresses

    @functools.cached_property
    def defined(self) -> set[str]:
        return set(self.addresses)

    @functools.cached_property
    def undefined(self) -> set[str]:
        """Every check asks this of every library, so it reads no other symbol."""
        section = 2 if self.bits == 64 else 4
        return {
            _string(strings, record[0])
            for table, strings in self._tables
            for record in struct.iter_unpack(self.layouts.symbol, table)
            if not record[section]
        } - {""}

    @property
    def exported(self) -> set[str]:
        """Those that other objects can link to."""
        return self._symbols.exported

    @property
    def functions(self) -> list[Symbol]:
        return self._symbols.functions

    @property
    def variables(self) -> list[Symbol]:
        return self._symbols.variables

    @property
    def resolvers(self) -> list[Symbol]:
        """Each chooses the code of an indirect function as the program starts."""
        return self._symbols.resolvers

    def is_static(self) -> bool:
        """Of a program: whether it starts without the dynamic linker."""
        return not any(self._segments(_INTERPRETER))

    @functools.cached_property
    def imports(self) -> dict[int, str]:
        """The symbol whose address the loader writes at each offset."""
        found, size = {}, struct.calcsize(self.layouts.symbol)
        for section in (each for each in self.sections if each.kind == _RELOCATIONS):
            table = self.sections[section.link]
            for offset, info in struct.iter_unpack(self.layouts.relocation, self.contents(section)):
                if number := info >> (32 if self.bits == 64 else 8):
                    name_offset = self._records(
                        self.layouts.symbol, table.offset + number * size, 1
                    )[0][0]
                    found[offset] = _string(
                        self.data, self.sections[table.link].offset + name_offset
                    )
        return found

    def function_at(self, offset: int) -> Symbol | None:
        functions = self.functions
        index = bisect.bisect_right(functions, offset, key=lambda function: function.start)
        if index and offset < functions[index - 1].start + functions[index - 1].size:
            return functions[index - 1]
        return None

    def loads(self, text: bytes) -> bool:
        """Whether the text is in the part of the file that the program sees."""
        return any(text in segment.contents for segment in self.segments)

    def code_segments(self) -> Iterator[tuple[int, bytes]]:
        return ((each.start, each.contents) for each in self.segments if each.is_code)

    def code_at(self, offset: int, size: int) -> bytes:
        for start, code in self.code_segments():
            if start <= offset < start + len(code):
                return code[offset - start : offset - start + size]
        return b""


def _string(table: bytes, offset: int) -> str:
    return table[offset : table.index(0, offset)].decode(errors="replace")


@functools.lru_cache(maxsize=128)
def read_elf(path: Path) -> Elf:
    return Elf(path)
