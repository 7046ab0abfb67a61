"""The program's code, lifted and compiled on first use, and kept for all its targets."""

from collections.abc import Iterable, Sequence

from ctaudit.machine.compile import Compiled
from ctaudit.machine.cpu import CodeReader, Cpu
from ctaudit.machine.debuggee import Region
from ctaudit.machine.flow import Order


class Code:
    def __init__(self, cpu: Cpu, regions: Iterable[Region] = ()) -> None:
        self.cpu = cpu
        self._regions = _executable(regions)
        # Blocks that run on to the next jump, and blocks that end wherever paths may meet.
        self.whole: dict[int, Compiled] = {}
        self.cut: dict[int, Compiled] = {}
        self._orders: dict[int, Order] = {}

    def for_process(self, regions: Sequence[Region]) -> "Code":
        """This, unless the process has loaded other libraries or made code of its own."""
        is_same = _executable(regions) == self._regions and all(r.name for r in self._regions)
        return self if is_same else Code(self.cpu, regions)

    def order(self, read: CodeReader, entry: int) -> Order:
        if entry not in self._orders:
            self._orders[entry] = Order(lambda address: self.cpu.flow(read, address), entry)
        return self._orders[entry]


def _executable(regions: Iterable[Region]) -> list[Region]:
    return [region for region in regions if region.permissions[:3] == "r-x"]
