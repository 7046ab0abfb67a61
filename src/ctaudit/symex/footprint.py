"""Which bytes a call of the target reads before it has written them.

Only through these can an earlier call change what it does.
"""

from collections.abc import Callable, Iterator, MutableMapping

from ctaudit.isa.cpu import Value

Cells = MutableMapping[int, Value]


class Footprint:
    """A path keeps, under the key `~cell`, a mask of the bits that it has written to that cell."""

    def __init__(self, counts: Callable[[int], bool], is_allocating: Callable[[], bool]) -> None:
        # For each cell, a mask of the bits that some path has read.
        self.read: dict[int, int] = {}
        # These addresses are dead stack when a call starts.
        self.scratch = range(0)
        self._counts, self._is_allocating = counts, is_allocating
        self._pages: dict[int, bool] = {}

    def restart(self, scratch: range) -> None:
        self.scratch = scratch
        self._pages.clear()

    def note_read(self, cells: Cells, address: int, size: int) -> None:
        page = address >> 12
        if page not in self._pages:
            self._pages[page] = self._counts(address)
        if self._pages[page]:
            for cell, mask in _masks(address, size):
                known, written = self.read.get(cell, 0), cells[~cell]
                assert isinstance(written, int)
                # Where the allocator puts a block is layout, and no state of the target.
                if mask & ~(written | known) and not self._is_allocating():
                    self.read[cell] = known | mask & ~written

    @staticmethod
    def note_write(cells: Cells, address: int, size: int) -> None:
        for cell, mask in _masks(address, size):
            cells[~cell] |= mask


def _masks(address: int, size: int) -> Iterator[tuple[int, int]]:
    bits = (1 << 8 * size) - 1 << 8 * (address & 7)
    for cell in range(address & -8, address + size, 8):
        yield cell, bits & 0xFFFF_FFFF_FFFF_FFFF
        bits >>= 64
