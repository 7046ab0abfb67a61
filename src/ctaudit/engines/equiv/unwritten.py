"""The memory of a snapshot, in which all that nobody wrote may hold anything."""

from ctaudit.execution.executor import Executor
from ctaudit.ir.words import variable
from ctaudit.symex.memory import PAGE, STACK_SIZE, Image

# Unused stack gets its variables this many bytes at a time.
_PIECE = 256


class UnwrittenImage(Image):
    """Unwritten are the unused part of the stack, and each byte that differs in a second process.

    That one, `dirty`, has the same history, but its stack and heap were dirtied beforehand.
    """

    def __init__(self, executor: Executor, dirty: Executor) -> None:
        super().__init__(executor)
        self._dirty, abi = Image(dirty), executor.cpu.abi
        top = executor.registers()[abi.stack_pointer]
        region = self.region_at(top)
        is_own = region is not None and region.name == "[stack]"
        # Empty if the target has moved to a stack of its own making, with other data below it.
        self.stack = range(region.end - STACK_SIZE, region.end) if region and is_own else range(0)
        self._unused = range(self.stack.start, top - abi.red_zone - 7) if is_own else range(0)

    def fetch(self, cell: int) -> None:
        start = cell & -PAGE
        if start in self._unused and start + PAGE - 8 in self._unused:
            for address in range(cell & -_PIECE, (cell & -_PIECE) + _PIECE, 8):
                self.supply(address, variable(("unwritten", 0, address), 64, True), False)
            return
        super().fetch(cell)
        region, data = self._dirty.region_at(cell), self.page(cell)
        other = self._dirty.page(cell) if region and region.permissions[1] == "w" else data
        for at in range(0, PAGE, 8) if other != data or start in self._unused else ():
            is_unused, own = start + at in self._unused, data[at : at + 8]
            if is_unused or own != other[at : at + 8]:
                mask = sum(0xFF << 8 * n for n in range(8) if is_unused or own[n] != other[at + n])
                word = variable(("unwritten", 0, start + at), 64, True) & mask
                self.supply(start + at, word | int.from_bytes(own, "little") & ~mask, False)
