"""Which calls lead to a leak, told by source line so that every build gives the same answer."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, pairwise, product
from typing import NamedTuple

from ctaudit.execution.findings import source_line
from ctaudit.execution.locate import Locator
from ctaudit.model.results import Caller, Reach

_MOST_TAIL_CALLS = 4
_MOST_READINGS = 64


class _Transfer(NamedTuple):
    """A direct call, or a jump out of a function."""

    address: int
    end: int
    destination: int
    is_call: bool


class CallGraph:
    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self._transfers: dict[int, list[_Transfer]] = {}
        self._callers: dict[int, list[Caller]] = {}

    def reach(self, addresses: Sequence[int]) -> Reach:
        """`addresses` is a leaking instruction, then one inside each call that led there."""
        inside = self._locator.within_target(addresses)
        self._locator.prefetch(inside)
        # How many instructions leak in the C library depends on the CPU, so a call of it is one.
        own = list(dict.fromkeys(a for a in inside if self._lines(a)))
        gaps = [self._tail_calls(call, callee) or [()] for callee, call in pairwise(own)]
        reach = Reach()
        for jumps in islice(product(*gaps), _MOST_READINGS):
            steps = [a for gap, call in zip(jumps, own[1:], strict=True) for a in (*gap, call)]
            reach.note(self._chain([*own[:1], *steps])[1:], tuple(own))
        return reach

    def _chain(self, addresses: Sequence[int]) -> list[Caller]:
        chain: list[Caller] = []
        is_part = False
        for address in addresses:
            for line in self._lines(address):
                # GCC splits a function in two, one half of which then seems to call the other.
                if not (is_part and chain and line.function == chain[-1].function):
                    chain.append(line)
                is_part |= ".part." in (self._locator.function_name(address) or "")
        return chain

    def possible_callers(self, address: int, blocks: Collection[int]) -> list[Caller]:
        """Every call that ran and may lead to this address. `blocks` start where code ran."""
        into: dict[int, list[int]] = defaultdict(list)
        for function in {*map(self._start, blocks)}:
            for transfer in self._leaving(function):
                if transfer.end in blocks or not transfer.is_call:
                    into[transfer.destination].append(transfer.address)
        found = [address]
        for inner in found:
            found += into.pop(self._start(inner), ())
        self._locator.prefetch(found)
        return [line for call in found[1:] for line in self._lines(call)]

    def _tail_calls(self, call: int, inner: int) -> list[tuple[int, ...]]:
        """A tail call leaves no frame. These are the chains of jumps that may be missing."""
        made = (t for t in self._leaving(self._start(call)) if t.address <= call < t.end)
        transfer, goal = next(made, None), self._start(inner)
        if transfer is None or self._is_within(goal, transfer.destination):
            return []
        return list(islice(self._jumps(transfer.destination, goal, ()), _MOST_READINGS))

    def _jumps(self, start: int, goal: int, taken: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        for jump in (t for t in self._leaving(start) if not t.is_call and t.address not in taken):
            if self._is_within(goal, jump.destination):
                yield jump.address, *taken
            elif len(taken) + 1 < _MOST_TAIL_CALLS:
                yield from self._jumps(jump.destination, goal, (jump.address, *taken))

    def _is_within(self, part: int, function: int) -> bool:
        name = self._locator.function_name
        return part == function or name(part) == f"{name(function)}.cold"

    def _start(self, address: int) -> int:
        """Of the function around an address; 0 in the C library, or without a symbol."""
        module = self._locator.module_at(address)
        function = module and not module.is_support() and self._locator.function_at(address)
        return function.start if function else 0

    def _leaving(self, start: int) -> list[_Transfer]:
        if start not in self._transfers:
            self._transfers[start] = list(self._decoded(start))
        return self._transfers[start]

    def _decoded(self, start: int) -> Iterator[_Transfer]:
        function = self._locator.function_at(start)
        if function is None or self._start(start) != start:
            return
        for each in self._locator.instructions_of(function):
            if (to := each.destination()) is not None:
                is_call = each.is_call()
                if (is_call or not start <= to < start + function.size) and self._start(to) == to:
                    yield _Transfer(each.offset, each.offset + each.size, to, is_call)

    def _lines(self, address: int) -> list[Caller]:
        """The user's own frames at an address, innermost first."""
        if address not in self._callers:
            self._callers[address] = [
                Caller(
                    **frame.model_dump(), source=source_line(self._locator.program.folder, frame)
                )
                for frame in self._locator.own_frames(address)
            ]
        return self._callers[address]
