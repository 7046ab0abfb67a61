"""Boolean circuits. Wires are numbered: the inputs, bit 0 first, and then one for each gate."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple


class Op(Enum):
    XOR = "XOR"
    AND = "AND"
    INV = "INV"
    # Only in masked circuits: the same value, in fresh shares.
    REFRESH = "REFRESH"


class Gate(NamedTuple):
    op: Op
    inputs: tuple[int, ...]


@dataclass(frozen=True)
class Circuit:
    """A gate reads only earlier wires. ANDs that are scheduled together are adjacent."""

    input_bits: int
    gates: tuple[Gate, ...]
    outputs: tuple[int, ...]

    def count(self, op: Op) -> int:
        return sum(gate.op is op for gate in self.gates)

    def truth_tables(self) -> list[int]:
        """For each wire, a number whose bit x is the wire's value on the input x."""
        points = range(1 << self.input_bits)
        wires = [sum((x >> bit & 1) << x for x in points) for bit in range(self.input_bits)]
        ones = (1 << len(points)) - 1
        for op, inputs in self.gates:
            first, last = wires[inputs[0]], wires[inputs[-1]]
            if op is Op.XOR:
                wires.append(first ^ last)
            elif op is Op.AND:
                wires.append(first & last)
            else:
                wires.append(first ^ ones if op is Op.INV else first)
        return wires

    def table(self) -> tuple[int, ...]:
        wires = self.truth_tables()
        return tuple(
            sum((wires[wire] >> x & 1) << bit for bit, wire in enumerate(self.outputs))
            for x in range(1 << self.input_bits)
        )
