"""Where functions start, by the table for unwinding. A stripped file still has that."""

import bisect
import functools
import struct

from ctaudit.binary.elf import Elf

_HEADER_SIZE, _ROW = 12, struct.Struct("<ii")
# The offsets of an entry's pointer to its common part, and of that part's string of letters.
_COMMON_POINTER, _AUGMENTATION = 4, 9


def start_before(elf: Elf, offset: int) -> int | None:
    """That of the last function which starts no later than this offset."""
    rows = _rows(elf)
    if not (index := bisect.bisect_right(rows, offset, key=lambda row: row[0])):
        return None
    start, entry = rows[index - 1]
    # The entry of the code that returns from a signal handler starts a byte before that code.
    return None if _is_signal_frame(elf, entry) else start


@functools.lru_cache(maxsize=128)
def _rows(elf: Elf) -> list[tuple[int, int]]:
    """In order, the address of each function and that of its entry."""
    tables = (each for each in elf.sections if elf.name_of(each) == ".eh_frame_hdr")
    return [
        (table.address + start, table.address + entry)
        for table in tables
        for rows in [elf.contents(table)[_HEADER_SIZE:]]
        for start, entry in _ROW.iter_unpack(rows[: len(rows) & -_ROW.size])
    ]


def _is_signal_frame(elf: Elf, entry: int) -> bool:
    pointer = entry + _COMMON_POINTER
    common = pointer - int.from_bytes(_loaded(elf, pointer, 4), "little")
    return b"S" in _loaded(elf, common + _AUGMENTATION, 8).partition(b"\0")[0]


def _loaded(elf: Elf, address: int, size: int) -> bytes:
    places = ((each.contents, address - each.start) for each in elf.segments)
    return b"".join(contents[at : at + size] for contents, at in places if at >= 0)
