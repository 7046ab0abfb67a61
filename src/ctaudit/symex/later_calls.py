"""Follows a target into further calls, for as long as one leaves state that the next one reads.

The second call goes on from the very end of the first. Each later one starts from a *general*
state, in which all that depends on an input is replaced by fresh words with the same known and
secret bits. The exploration is complete once every call ends in a state that an earlier start
covers: by induction, no number of calls can then show anything new. State that never repeats, such
as a counter, is in the end widened to any value.
"""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ctaudit.execution.executor import Executor
from ctaudit.execution.process_memory import Region
from ctaudit.ir.blocks import Trait
from ctaudit.ir.primitives import Op, ones
from ctaudit.ir.words import Value, Word, as_value, as_word
from ctaudit.model.errors import ImpreciseError, UndecidedError
from ctaudit.symex.evaluator import Evaluator
from ctaudit.symex.explore import Explorer
from ctaudit.symex.memory import PAGE, STACK_SIZE, Memory
from ctaudit.symex.state import State

# State is widened after this many calls, or sooner if later calls have cost this many instructions.
_PLAIN_CALLS = 300
_PLAIN_INSTRUCTIONS = 10_000_000
# Likewise once so many cells have been listed or compared between calls, as where the heap grows.
_PLAIN_CELLS = 2_000_000
# In instructions.
_COST_OF_A_CELL = 100
_MOST_CALLS = 3 * _PLAIN_CALLS
# Each of the first few calls gets a budget of its own.
_FUNDED_CALLS = 4
# The halves of a cell are widened apart, as each may hold a variable of its own.
_HALVES = (ones(32), ones(32) << 32)
_Item = TypeVar("_Item")


class _Start(NamedTuple):
    memory: Memory
    registers: Mapping[int, Value]
    is_general: bool


class _Differences:
    """Where the ends of one call may differ. Only a much later call may read such a place."""

    def __init__(self) -> None:
        # Masks of bits, by the cell's address and by the register's slot.
        self._cells, self._registers = defaultdict[int, int](int), defaultdict[int, int](int)
        self._is_in_kernel = False

    def note(self, ends: Sequence[State]) -> None:
        for one, other in itertools.pairwise(ends):
            for cell in {each.address for end in (one, other) for each in end.memory.written()}:
                if one.memory.has_changed(cell, other.memory):
                    self._cells[cell] |= _differing(one.memory.peek(cell), other.memory.peek(cell))
            for slot in (*one.abi.float_modes, *one.abi.float_flags):
                self._registers[slot] |= _differing(one.register(slot), other.register(slot))
            self._is_in_kernel |= _kernel_state(one) != _kernel_state(other)

    def shows_in(self, cells: Iterable[tuple[int, int]], slots: Iterable[int]) -> bool:
        is_in_memory = any(self._cells.get(cell, 0) & mask for cell, mask in cells)
        return is_in_memory or any(map(self._registers.get, slots)) or self._is_in_kernel


def _differing(one: Value, other: Value) -> int:
    """Two words without terms may differ although they look alike."""
    ours, theirs = as_word(one, 64), as_word(other, 64)
    if ours is theirs and ours.is_term():
        return 0
    return ours.unknown | theirs.unknown | ours.value ^ theirs.value


def _kernel_state(state: State) -> tuple[int, list[bool]]:
    """It decides the answers to the next brk and the next open."""
    return state.heap_end, [file is None for file in state.files]


class LaterCalls:
    """It takes over from an explorer that has got to the end of the first call."""

    def __init__(
        self, explorer: Explorer, evaluator: Evaluator, first_regions: set[Region]
    ) -> None:
        self.count = 1
        self._explorer, self._evaluator, self._image = explorer, evaluator, evaluator.image
        top = evaluator.executor.stack_top
        self._stack = range(top - STACK_SIZE, top)
        # For each cell, a mask of the bits that some call has read before writing them.
        self._read: dict[int, int] = {}
        self._note_reads(first_regions, evaluator.first_registers[evaluator.abi.stack_pointer])
        self._lasting = (*evaluator.abi.float_modes, *evaluator.abi.float_flags)
        self._general: list[_Start] = []
        self._parted = _Differences()
        self._first_cost, self._cells_seen = explorer.cost, 0

    def _note_reads(self, old_regions: set[Region], live_stack: int) -> None:
        """Dead stack, and memory that the call itself has mapped, carry nothing over.

        Nor do the runtime's frames, which lie just above the target's.
        """
        dead = range(self._stack.start, live_stack)
        driver = range(self._stack.stop, self._stack.stop + 2 * PAGE)
        for cell, mask, _ in self._image.take_reads():
            region = self._image.region_at(cell)
            may_change = region in old_regions and region and region.permissions[1] == "w"
            if may_change and cell not in dead and cell not in driver:
                self._read[cell] = self._read.get(cell, 0) | mask

    def set_up_differs(self, second: Executor) -> bool:
        """Whether the set-up before the snapshot, which ran natively, differs in a later call."""
        if second.is_gone or second.place() != self._evaluator.first_address:
            return True
        ours, theirs = self._evaluator.first_registers, second.registers()
        slots = (*second.cpu.abi.preserved, *self._carried_slots())
        if any(ours[slot] != theirs[slot] for slot in slots):
            return True
        executors = self._evaluator.executor, second
        for cell, mask in self._read.items():
            one, other = (int.from_bytes(each.read(cell, 8), "little") for each in executors)
            if (one ^ other) & mask:
                return True
        return False

    def first_leaves_state(self) -> bool:
        registers = dict(enumerate(self._evaluator.first_registers))
        start = _Start(Memory(self._image), registers, is_general=False)
        return not all(self._covers(start, end) for end in self._explorer.ended)

    def explore(self, only_second: bool) -> None:
        # Each end of a call, with that call's start unless it was the first.
        pending = deque[tuple[State, _Start | None]]((end, None) for end in self._ends())
        while pending:
            state, earlier = pending.popleft()
            if earlier and any(self._covers(start, state) for start in self._general):
                continue
            if earlier:
                self._generalise(state, earlier)
            start = self._call(state, is_general=earlier is not None)
            if not only_second:
                pending += ((end, start) for end in self._ends() if not self._covers(start, end))

    def _call(self, state: State, is_general: bool) -> _Start:
        self.count += 1
        if self.count > _MOST_CALLS:
            raise UndecidedError(
                f"the state that calls leave has not settled in {_MOST_CALLS} calls"
            )
        if self.count <= _FUNDED_CALLS:
            self._explorer.renew_budget()
        state.call_count += 1
        state.memory.forget_writes()
        self._evaluator.judge.begin_call(state)
        regions = {*self._image.regions}
        registers = {slot: state.register(slot) for slot in self._lasting}
        start = _Start(state.memory.forked(), registers, is_general)
        if is_general:
            self._general.append(start)
        try:
            self._explorer.resume(state)
        except UndecidedError as trouble:
            trouble.args = (
                f"in a later call, which reads state that an earlier one left, {trouble}",
            )
            raise
        self._note_reads(regions, self._stack.stop)
        return start

    def _ends(self) -> list[State]:
        """Paths that a secret has parted go on alone, so no call may read where they differ."""
        ends = self._explorer.ended
        is_secret = any(condition.secret for end in ends for condition in end.conditions)
        self._parted.note(ends if is_secret else ())
        if self._parted.shows_in(self._carried(), self._carried_slots()):
            raise ImpreciseError("a secret in set-up decides what state a call leaves")
        return ends

    def _carried(self) -> Iterator[tuple[int, int]]:
        return self._counted(item for item in self._read.items() if item[0] not in self._stack)

    def _counted(self, cells: Iterable[_Item]) -> Iterator[_Item]:
        for cell in cells:
            self._cells_seen += 1
            self._evaluator.charge(_COST_OF_A_CELL)
            yield cell

    def _carried_slots(self) -> tuple[int, ...]:
        """Nearly all floating point sets the sticky flags, but little code reads them."""
        is_read = self._explorer.has_run(Trait.READS_FLOAT_FLAGS)
        return self._lasting if is_read else (*self._evaluator.abi.float_modes,)

    def _covers(self, start: _Start, end: State) -> bool:
        exact = not start.is_general
        for place, (cell, mask) in enumerate(self._carried()):
            old, new = start.memory.peek(cell, exact), end.memory.peek(cell, exact)
            if not _includes(old, new, mask, start.is_general) or (
                exact and not _keeps_bounds(start.memory, end.memory, cell, mask)
            ):
                if place:  # The same cell, such as a counter, is likely to decide the next time.
                    self._read = {cell: mask} | self._read
                return False
        return all(
            _includes(start.registers[slot], end.register(slot, exact), ones(64), start.is_general)
            for slot in self._carried_slots()
        )

    def _generalise(self, state: State, earlier: _Start) -> None:
        """A cell that was general at the `earlier` start still is, unless a call has used it."""
        inputs, memory = self._evaluator.inputs, state.memory
        state.forget_conditions()
        for cell, _, depends_on_input in self._counted(memory.written()):
            if not depends_on_input or cell in self._stack:
                continue
            is_used = cell in self._read or memory.has_changed(cell, earlier.memory)
            if is_used or not earlier.is_general:
                word = as_word(memory.peek(cell, with_term=False), 64)
                memory.store(cell, inputs.any_word(word.value, word.unknown, word.secret), 8)
        for slot in self._lasting:
            if isinstance(old := state.register(slot, with_term=False), Word):
                state.set_register(slot, inputs.any_word(old.value, old.unknown, old.secret))
        spent = self._explorer.cost - self._first_cost - self._cells_seen * _COST_OF_A_CELL
        is_slow = spent > _PLAIN_INSTRUCTIONS or self._cells_seen > _PLAIN_CELLS
        if self._general and (self.count >= _PLAIN_CALLS or is_slow):
            self._widen(state)

    def _widen(self, state: State) -> None:
        """A value that no earlier call has started with becomes any value."""
        for cell, mask in self._carried():
            word = as_word(state.memory.peek(cell, with_term=False), 64)
            for part in (mask & half for half in _HALVES):
                if not any(
                    _includes(s.memory.peek(cell, False), word, part, True) for s in self._general
                ):
                    secret = word.secret | part * bool(word.secret & part)
                    word = self._evaluator.inputs.any_word(word.value, word.unknown | part, secret)
                    # Nobody knows after how many calls this state arises, so replays make many.
                    state.call_count = max(state.call_count, _PLAIN_CALLS)
            state.memory.store(cell, as_value(word), 8)


def _keeps_bounds(start: Memory, end: Memory, cell: int, mask: int) -> bool:
    """Whether the halves of a cell end within the bounds that the call may have relied on."""
    for half, bits in enumerate(_HALVES):
        if mask & bits and isinstance(old := start.peek_half(cell, half), Word):
            new = as_word(end.peek_half(cell, half), 32)
            if new.low < old.low or new.high > old.high:
                return False
    return True


def _includes(start: Value, end: Value, mask: int, is_general: bool) -> bool:
    """Whether a call that started with `start` stood for `end` too, in the bits of the mask."""
    if isinstance(start, int) and isinstance(end, int):
        return not (start ^ end) & mask
    old, new = as_word(start, 64), as_word(end, 64)
    if old.unknown & mask and not is_general:
        # Its relation to other words, or its bounds, may have mattered.
        has_bounds = (old.low, old.high) != (old.value, old.value | old.unknown)
        if old.op is not Op.OPAQUE or has_bounds:
            return old is new
    widened = (new.unknown | new.value ^ old.value) & ~old.unknown | new.secret & ~old.secret
    return not widened & mask
