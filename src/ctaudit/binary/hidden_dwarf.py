"""Copies of a program and its libraries in which Valgrind finds no debug information.

Valgrind 3.19 gives up on Clang's DWARF 5, and has no option to leave it unread. A copy
differs from its original in a few bytes of its tables, so every offset stays the same.
"""

import mmap
import struct
from collections.abc import Sequence
from pathlib import Path

from ctaudit.binary.debuginfo import ORIGINAL
from ctaudit.binary.elf import Elf

_NEEDED, _RPATH, _RUNPATH = 1, 15, 29
_DYNAMIC_SECTION = 6


def has_indexed_dwarf(path: Path) -> bool:
    """gcc's DWARF 5 has no table of string offsets, and is read well."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return data.rfind(b"debug_str_offsets\0") >= 0


def copy_without_dwarf(modules: Sequence[Path], folder: Path) -> None:
    """With the folder in LD_LIBRARY_PATH, the copies load each other."""
    for path in modules:
        copy = folder / path.name
        copy.write_bytes(_edited(Elf(path)))
        copy.chmod(0o700)
        copy.with_name(copy.name + ORIGINAL).symlink_to(path)


def _edited(elf: Elf) -> bytearray:
    data, entry = bytearray(elf.data), struct.Struct(elf.layouts.dynamic)
    for section in elf.sections:
        if (name := elf.name_of(section)).endswith(("debug_info", "gnu_debuglink")):
            data[elf.section_names.offset + section.name_offset + len(name) - 1] = ord("_")
        elif section.kind == _DYNAMIC_SECTION:
            strings = elf.contents(elf.sections[section.link])
            for at in range(section.offset, section.offset + section.size, entry.size):
                tag, value = entry.unpack_from(data, at)
                # The loader takes a needed path as it is, and tries DT_RPATH before the variable.
                if tag == _NEEDED:
                    value = strings.rfind(b"/", value, strings.index(0, value)) + 1 or value
                entry.pack_into(data, at, _RUNPATH if tag == _RPATH else tag, value)
    return data
