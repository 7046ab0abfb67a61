"""The program's code, lifted and compiled on first use, and kept for all its targets."""

from collections.abc import Collection

from ctaudit.ir.bytecode import Compiled, compile_block
from ctaudit.isa.cpu import CodeReader, Cpu
from ctaudit.symex.flow import Order


class Code:
    def __init__(self, cpu: Cpu) -> None:
        self.cpu = cpu
        self._blocks: dict[tuple[int, bool], tuple[bytes, Compiled]] = {}
        self._orders: dict[int, Order] = {}

    def block(
        self, read: CodeReader, address: int, stops: Collection[int], order: Order | None
    ) -> Compiled:
        """It runs on to the next jump or, given an order, ends wherever paths may meet."""
        key = address, order is None
        known = self._blocks.get(key)
        # Another target may have loaded, made or patched other code at the same address.
        if known is None or read(address, len(known[0])) != known[0]:
            stops = {*stops, *order.leaders} if order else stops
            block = compile_block(self.cpu.lift(read, address, stops))
            known = self._blocks[key] = read(address, block.end - address), block
        return known[1]

    def order(self, read: CodeReader, entry: int) -> Order:
        if entry not in self._orders:
            self._orders[entry] = Order(lambda address: self.cpu.flow(read, address), entry)
        return self._orders[entry]
