"""One path through the program, and how two that meet become one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

from ctaudit.ir.bytecode import as_value, as_word
from ctaudit.ir.primitives import Op
from ctaudit.ir.words import Word, all_of, ite
from ctaudit.isa.cpu import Value
from ctaudit.symex.memory import Layer


class Call(NamedTuple):
    """A function that has not returned. It guides scheduling and reports, never the proof."""

    # Where its code starts, or where it last jumped to indirectly, and how often it has.
    entry: int
    hops: int
    # The call instruction, the address after it, and the stack pointer on entry.
    site: int
    return_address: int
    stack_pointer: Value


@dataclass(slots=True)
class State:
    address: int
    registers: list[Value]
    memory: Layer
    calls: list[Call]
    # Each of these terms is 1 for the inputs that take this path.
    conditions: tuple[Word, ...] = ()
    # Forks split a path's share evenly. This is its share before any condition and after each, and
    # shows when merged paths again cover all of an earlier one, whose conditions then suffice.
    shares: tuple[Fraction, ...] = (Fraction(1),)
    # How many inputs the harness has asked for. Replay finds each by this number.
    input_count: int = 0
    # How many CT_RUNs it has entered, and whether it is in one.
    run_count: int = 0
    in_run: bool = False
    heap_end: int = 0
    # How often a replay must call the target to get here.
    call_count: int = 1
    # How often each block has run, on all paths together. It tells replay how long to watch.
    turns: dict[int, int] = field(default_factory=lambda: defaultdict(int))

    def forked(self, address: int, condition: Word, sides: int) -> "State":
        return replace(
            self,
            address=address,
            registers=self.registers.copy(),
            memory=self.memory.forked(),
            calls=self.calls.copy(),
            conditions=(*self.conditions, condition),
            shares=(*self.shares, self.shares[-1] / sides),
        )

    def forget_conditions(self) -> None:
        self.conditions, self.shares = (), (Fraction(1),)

    def likeness(self, stack_pointer: int) -> tuple[Value, ...]:
        """Paths may be merged only if they agree on this."""
        counters = self.input_count, self.run_count, self.in_run, self.heap_end
        return self.address, self.registers[stack_pointer], *counters

    def absorb(self, other: "State", register_widths: Sequence[int]) -> None:
        """Makes this path stand for both. No input takes both, and they lie on the same memory."""
        shared = 0
        for own_condition, their_condition in zip(self.conditions, other.conditions, strict=False):
            if own_condition is not their_condition:
                break
            shared += 1
        ours, theirs = all_of(self.conditions[shared:]), all_of(other.conditions[shared:])
        share = self.shares[-1] + other.shares[-1]
        self.conditions, self.shares = self.conditions[:shared], self.shares[: shared + 1]
        if share != self.shares[-1]:
            self.conditions, self.shares = (*self.conditions, ours | theirs), (*self.shares, share)

        def chosen(own: Value, their: Value, width: int) -> Value:
            if own == their and (
                isinstance(own, int) or own.op is not Op.OPAQUE or not ours.secret
            ):
                return own
            return as_value(ite(ours, as_word(own, width), as_word(their, width)))

        self.registers[:] = map(chosen, self.registers, other.registers, register_widths)
        for address in self.memory.keys() | other.memory.keys():
            own, their = self.memory[address], other.memory[address]
            if address < 0:  # A mask of written bits (footprint.py).
                assert isinstance(own, int) and isinstance(their, int)
                self.memory[address] = own & their
            else:
                self.memory[address] = chosen(own, their, 64)
