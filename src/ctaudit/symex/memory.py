"""Memory as cells of eight bytes: the snapshot's, read on demand, under layers of writes."""

import bisect
import functools
import struct

from ctaudit.execution.debuggee import Debuggee
from ctaudit.execution.process_memory import Region
from ctaudit.ir.bytecode import Memo
from ctaudit.ir.words import Word, concat
from ctaudit.isa.cpu import UndecidedError, Value
from ctaudit.symex.footprint import Footprint

PAGE = 4096
STACK_SIZE = 8 << 20
_UNPACK_PAGE = struct.Struct(f"<{PAGE // 8}Q").unpack


class Image(dict[int, Value]):
    """The stopped process's memory. It never changes, apart from gaining regions of zeros."""

    def __init__(self, process: Debuggee) -> None:
        super().__init__()
        self._process = process
        self.regions = process.regions()
        for region in list(self.regions):
            if region.name == "[stack]" and region.end - region.start < STACK_SIZE:
                self.add_zeros(region.end - STACK_SIZE, region.start)

    def __missing__(self, address: int) -> Value:
        if address < 0:
            return 0  # A mask of written bits (footprint.py).
        start = address & -PAGE
        region = self.region_at(address)
        if region is None or region.permissions[0] != "r":
            raise UndecidedError(f"the code may access unmapped memory at {address:#x}")
        # What the kernel or another process may change has no value to give.
        is_shared = region.permissions[3] == "s" or region.name.startswith("[vvar")
        data = bytes(PAGE) if region.name == "[zeros]" else self._process.read(start, PAGE)
        if is_shared or len(data) != PAGE:
            raise UndecidedError(f"the code reads shared or special memory ({region.name})")
        self.update(zip(range(start, start + PAGE, 8), _UNPACK_PAGE(data), strict=True))
        return self[address]

    def add_zeros(self, start: int, end: int) -> None:
        """Maps whatever part of the range, from its end down, is not mapped yet."""
        start = max([start, *(r.end for r in self.regions if r.start < end and r.end > start)])
        if start < end:
            bisect.insort(self.regions, Region(start, end, "rw-p", "[zeros]"))

    def region_at(self, address: int) -> Region | None:
        index = bisect.bisect_right(self.regions, address, key=lambda region: region.start)
        return self.regions[index - 1] if index and address < self.regions[index - 1].end else None

    def is_constant(self, start: int, end: int) -> bool:
        region = self.region_at(start)
        return region is not None and end <= region.end and region.permissions[:2] == "r-"

    def code(self, address: int, size: int) -> bytes:
        """Only from where the program cannot write, as lifted code is kept and reused."""
        region = self.region_at(address)
        if region is None or region.permissions[:3] != "r-x":
            return b""
        data = self._process.read(address, min(size, region.end - address))
        return data + self.code(region.end, size - len(data)) if 0 < len(data) < size else data


class Layer(dict[int, Value]):
    """The cells that one path has written. The rest are those `below`."""

    __slots__ = ("below", "footprint")

    def __init__(self, below: dict[int, Value], footprint: Footprint | None = None) -> None:
        super().__init__()
        self.below, self.footprint = below, footprint

    def __missing__(self, address: int) -> Value:
        return self.below[address]

    def forked(self) -> "Layer":
        twin = Layer(self.below, self.footprint)
        twin.update(self)
        return twin

    def flattened(self) -> "Layer":
        """The same memory, apart from the layer that it shares with other paths."""
        if not isinstance(self.below, Layer):
            return self
        whole = self.below.forked()
        whole.update(self)
        return whole

    def load(self, address: int, size: int) -> Value:
        if self.footprint and address not in self.footprint.scratch:
            self.footprint.note_read(self, address, size)
        offset = address & 7
        if offset + size <= 8:
            cell = self[address - offset]
            if size == 8:
                return cell
            if type(cell) is int:
                return cell >> 8 * offset & (1 << 8 * size) - 1
            return _extractor(1, offset, size)[cell]
        cells = tuple([self[at] for at in range(address - offset, address + size, 8)])
        return _extractor(len(cells), offset, size)[cells]

    def store(self, address: int, value: Value, size: int) -> None:
        if self.footprint and address not in self.footprint.scratch:
            self.footprint.note_write(self, address, size)
        self._put(address, value, size)

    def _put(self, address: int, value: Value, size: int) -> None:
        offset = address & 7
        if offset + size <= 8:
            cell = self[address - offset]  # Also when it is overwritten whole: it must be mapped.
            if size == 8:
                self[address] = value
            elif type(cell) is int and type(value) is int:
                kept = ~((1 << 8 * size) - 1 << 8 * offset)
                self[address - offset] = cell & kept | value << 8 * offset
            else:
                self[address - offset] = _inserter(offset, size)[cell, value]
            return
        done = 0
        while done < size:
            count = min(8 - (address + done & 7), size - done)
            if type(value) is int:
                part: Value = value >> 8 * done & (1 << 8 * count) - 1
            else:
                part = _slicer(size, done, count)[value]
            self._put(address + done, part, count)
            done += count


@functools.cache
def _extractor(cell_count: int, offset: int, size: int) -> Memo:
    def extract(*cells: Word) -> Word:
        return concat(cells).bits(8 * offset, 8 * size)

    return Memo(extract, *[64] * cell_count)


@functools.cache
def _inserter(offset: int, size: int) -> Memo:
    return Memo(lambda cell, value: cell.replaced(8 * offset, value), 64, 8 * size)


@functools.cache
def _slicer(size: int, offset: int, count: int) -> Memo:
    return Memo(lambda value: value.bits(8 * offset, 8 * count), 8 * size)
