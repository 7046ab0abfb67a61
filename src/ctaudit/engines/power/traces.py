"""Plays a tape over many inputs at once, and gives the Hamming weights of chosen wires."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ctaudit.engines.power.wires import MASK, Lanes, Operation, Role, Tape, Wire
from ctaudit.model.errors import UndecidedError

# Gives an input its value in so many traces.
Supplier: TypeAlias = Callable[[Wire, int], Lanes]
# Few enough for the cache, and enough to repay each call of numpy.
_MOST_LANES, _FEWEST_LANES = 5000, 250
_BLOCK_ROWS = 32
_LIVE_BYTES = 64 << 20


class _Step(NamedTuple):
    wire: Wire
    operation: Operation | None
    # Indices of the player's slots. A slot is used again once its wire is dead.
    operands: list[int]
    result: int
    is_output: bool


class Player:
    def __init__(self, tape: Tape, outputs: Iterable[Wire]) -> None:
        # In the order in which they come.
        self.outputs = sorted(outputs, key=lambda wire: wire.number)
        self._guards = tape.guards
        self._slots: list[Lanes | np.uint32] = []
        self._steps = self._schedule(tape)

    def _schedule(self, tape: Tape) -> list[_Step]:
        """Backwards, so that a wire is met at its last use, and one without any never."""
        outputs, steps = set(self.outputs), []
        slots: dict[Wire | int, int] = {}
        free: list[int] = []

        def slot(value: Wire | int) -> int:
            if value not in slots and isinstance(value, Wire) and free:
                slots[value] = free.pop()
            elif value not in slots:
                slots[value] = len(self._slots)
                self._slots.append(np.uint32(value if isinstance(value, int) else 0))
            return slots[value]

        for wire in reversed(tape.wires):
            if wire in slots or wire in outputs or wire in tape.guards:
                result = slot(wire)
                free.append(slots.pop(wire))
                operands = [slot(operand) for operand in wire.operands]
                steps.append(_Step(wire, wire.operation, operands, result, wire in outputs))
        return steps[::-1]

    def batches(self, traces: int) -> list[int]:
        """How many traces to play at a time, so that memory stays bounded."""
        fitting = _LIVE_BYTES // (4 * len(self._slots) + 1)
        lanes = max(_FEWEST_LANES, min(_MOST_LANES, fitting))
        return [min(lanes, traces - done) for done in range(0, traces, lanes)]

    def values(self, supply: Supplier, lanes: int) -> Iterator[Lanes]:
        """Of each output."""
        slots, guards = [*self._slots], self._guards
        for wire, operation, operands, result, is_output in self._steps:
            value = operation(*[slots[i] for i in operands]) if operation else supply(wire, lanes)
            slots[result] = value
            if wire in guards and (value != wire.example).any():
                raise UndecidedError(guards[wire])
            if is_output:
                yield value

    def weights(self, supply: Supplier, lanes: int) -> Iterator[NDArray[np.uint8]]:
        """A few outputs at a time, with a row for each and a column for each trace."""
        block, row = np.empty((_BLOCK_ROWS, lanes), np.uint8), 0
        for value in self.values(supply, lanes):
            np.bitwise_count(value, out=block[row])
            row += 1
            if row == _BLOCK_ROWS:
                yield block
                block, row = np.empty_like(block), 0
        if row:
            yield block[:row]


class Population(NamedTuple):
    """The inputs of one class of traces.

    Each kind is zeros, ones, arbitrary, complement (of arbitrary), random, or paired: random, but
    the same in each two neighbouring traces.
    """

    secret: str
    public: str
    seed: int

    def supplier(self) -> Supplier:
        """Each one gives the same inputs again. No two populations share their masks."""
        fresh = np.random.default_rng([self.seed, *f"{self.secret} {self.public}".encode()])
        kinds = {Role.SECRET: self.secret, Role.PUBLIC: self.public, Role.RANDOM: "random"}

        def draw(lanes: int) -> Lanes:
            return fresh.bit_generator.random_raw((lanes + 1) // 2).view(np.uint32)[:lanes]

        def supply(wire: Wire, lanes: int) -> Lanes:
            kind = kinds[Role(wire.roles)]
            if kind == "random":
                return draw(lanes)
            if kind == "paired":
                return draw((lanes + 1) // 2).repeat(2)[:lanes]
            arbitrary = wire.example
            words = {"zeros": 0, "ones": MASK, "arbitrary": arbitrary, "complement": ~arbitrary}
            return np.full(lanes, words[kind] & MASK, np.uint32)

        return supply
