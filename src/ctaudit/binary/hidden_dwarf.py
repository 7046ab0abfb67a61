"""Copies of a program and its libraries in which Valgrind finds no debug information.

Valgrind 3.19 gives up on Clang's DWARF 5, and has no option to leave it unread. A copy
differs from its original in a few bytes of its tables, so every offset stays the same.
"""

import io
import mmap
import struct
from collections.abc import Sequence
from pathlib import Path

from ctaudit.binary.debuginfo import ORIGINAL

_NEEDED, _RPATH, _RUNPATH = 1, 15, 29
_DYNAMIC_ENTRY = struct.Struct("<qQ")


def has_indexed_dwarf(path: Path) -> bool:
    """gcc's DWARF 5 has no table of string offsets, and is read well."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        return data.rfind(b"debug_str_offsets\0") >= 0


def copy_without_dwarf(modules: Sequence[Path], folder: Path) -> None:
    """With the folder in LD_LIBRARY_PATH, the copies load each other."""
    for path in modules:
        copy = folder / path.name
        copy.write_bytes(_edited(path.read_bytes()))
        copy.chmod(0o700)
        copy.with_name(copy.name + ORIGINAL).symlink_to(path)


def _edited(original: bytes) -> bytearray:
    # pyelftools is slow to load, and most runs need no copy.
    from elftools.elf.elffile import ELFFile

    data, file = bytearray(original), ELFFile(io.BytesIO(original))
    names = file.get_section(file.get_shstrndx())["sh_offset"]
    for section in file.iter_sections():
        if section.name.endswith(("debug_info", "gnu_debuglink")):
            data[names + section["sh_name"] + len(section.name) - 1] = ord("_")
        elif section["sh_type"] == "SHT_DYNAMIC":
            strings = file.get_section(section["sh_link"]).data()
            start = section["sh_offset"]
            for at in range(start, start + section["sh_size"], _DYNAMIC_ENTRY.size):
                tag, value = _DYNAMIC_ENTRY.unpack_from(data, at)
                # The loader takes a needed path as it is, and tries DT_RPATH before the variable.
                if tag == _NEEDED:
                    value = strings.rfind(b"/", value, strings.index(0, value)) + 1 or value
                _DYNAMIC_ENTRY.pack_into(data, at, _RUNPATH if tag == _RPATH else tag, value)
    return data
