"""Follows a target into further calls, for as long as one leaves state that the next one reads.

The second call goes on from the very end of the first. Each later one starts from a *general*
state, in which all that depends on an input is replaced by fresh words with the same known and
secret bits. The exploration is complete once every call ends in a state that an earlier start
covers: by induction, no number of calls can then show anything new. State that never repeats, such
as a counter, is in the end widened to any value.
"""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from ctaudit.execution.debuggee import Debuggee
from ctaudit.ir.bytecode import as_value, as_word
from ctaudit.ir.primitives import Op, ones
from ctaudit.ir.words import Word
from ctaudit.isa.cpu import ImpreciseError, UndecidedError, Value
from ctaudit.symex.evaluator import Evaluator
from ctaudit.symex.explore import Explorer
from ctaudit.symex.memory import PAGE, Image, Layer
from ctaudit.symex.state import State

# State is widened after this many calls, or sooner if later calls have cost this many instructions.
_PLAIN_CALLS = 300
_PLAIN_INSTRUCTIONS = 300_000
_MOST_CALLS = 3 * _PLAIN_CALLS
# Each of the first few calls gets a budget of its own.
_FUNDED_CALLS = 4
# The halves of a cell are widened apart, as each may hold a variable of its own.
_HALVES = (ones(32), ones(32) << 32)


class _Start(NamedTuple):
    memory: Layer
    is_general: bool


class LaterCalls:
    def __init__(self, explorer: Explorer, evaluator: Evaluator) -> None:
        self.count = 1
        self._explorer, self._evaluator = explorer, evaluator
        self._footprint = evaluator.footprint
        self._general: list[_Start] = []
        self._first_cost = explorer.instructions

    def set_up_differs(self, second: Debuggee) -> bool:
        """Whether the set-up before the snapshot, which ran natively, differs in a second call."""
        cpu = second.cpu
        if second.gone or second.place() != self._evaluator.first_address:
            return True
        ours, theirs = self._evaluator.first_registers, cpu.registers(second)
        if any(ours[slot] != theirs[slot] for slot in cpu.preserved_registers):
            return True
        try:
            images = self._evaluator.image, Image(second)
            return any(
                (as_word(images[0][cell], 64) ^ as_word(images[1][cell], 64)).value & mask
                for cell, mask in self._read()
            )
        except UndecidedError:
            return True

    def first_leaves_state(self) -> bool:
        start = _Start(Layer(self._evaluator.first_memory), is_general=False)
        return not all(self._covers(start, end) for end in self._explorer.ended)

    def explore(self, only_second: bool) -> None:
        pending = deque((end, False) for end in self._ends())
        while pending:
            state, is_general = pending.popleft()
            if is_general and any(self._covers(start, state) for start in self._general):
                continue
            if is_general:
                self._generalise(state)
            start = self._call(state, is_general)
            if not only_second:
                pending += ((end, True) for end in self._ends() if not self._covers(start, end))

    def _call(self, state: State, is_general: bool) -> _Start:
        self.count += 1
        if self.count > _MOST_CALLS:
            raise UndecidedError(
                f"the state that calls leave has not settled in {_MOST_CALLS} calls"
            )
        if self.count <= _FUNDED_CALLS:
            self._explorer.renew_budget()
        self._evaluator.begin_call(state)
        start = _Start(state.memory.forked(), is_general)
        if is_general:
            self._general.append(start)
        try:
            self._explorer.resume(state)
        except UndecidedError as trouble:
            trouble.args = (
                f"in a later call, which reads state that an earlier one left, {trouble}",
            )
            raise
        return start

    def _ends(self) -> list[State]:
        """Paths that a secret has parted must leave the same state, as each goes on alone."""
        ends = self._explorer.ended
        is_secret = any(condition.secret for end in ends for condition in end.conditions)
        for one, other in itertools.pairwise(ends if is_secret else ()):
            if any(one.memory[cell] != other.memory[cell] for cell, _ in self._carried()):
                raise ImpreciseError("a secret in set-up decides what state a call leaves")
        return ends

    def _carried(self) -> Iterator[tuple[int, int]]:
        return (
            (cell, mask) for cell, mask in self._read() if cell not in self._evaluator.own_stack
        )

    def _read(self) -> Iterator[tuple[int, int]]:
        """Without the frames of the runtime, which lie just above the target's."""
        top = self._evaluator.own_stack.stop
        driver = range(top, top + 2 * PAGE)
        return (item for item in self._footprint.read.items() if item[0] not in driver)

    def _covers(self, start: _Start, end: State) -> bool:
        return all(
            _includes(start.memory[cell], end.memory[cell], mask, start.is_general)
            for cell, mask in self._carried()
        )

    def _generalise(self, state: State) -> None:
        inputs, memory = self._evaluator.inputs, state.memory
        state.forget_conditions()
        for cell, value in memory.items():
            if isinstance(value, Word) and cell not in self._evaluator.own_stack:
                memory[cell] = inputs.any_word(value.value, value.unknown, value.secret)
        spent = self._explorer.instructions - self._first_cost
        if self._general and (self.count >= _PLAIN_CALLS or spent > _PLAIN_INSTRUCTIONS):
            self._widen(state)

    def _widen(self, state: State) -> None:
        """A value that no earlier call has started with becomes any value."""
        for cell, mask in self._carried():
            word = as_word(state.memory[cell], 64)
            for part in (mask & half for half in _HALVES):
                if not any(_includes(s.memory[cell], word, part, True) for s in self._general):
                    secret = word.secret | part * bool(word.secret & part)
                    word = self._evaluator.inputs.any_word(word.value, word.unknown | part, secret)
                    # Nobody knows after how many calls this state arises, so replays make many.
                    state.call_count = max(state.call_count, _PLAIN_CALLS)
            state.memory[cell] = as_value(word)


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
