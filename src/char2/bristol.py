"""Circuits in Bristol Fashion, with XOR, AND and INV gates. Every value has its bit 0 first.

Three lines give the numbers of gates and wires, the widths of the inputs and those of the outputs.
The inputs are the first wires and the outputs the last. Gates follow in order of evaluation.
"""

import itertools
import re

from char2.circuit import Circuit, Gate, Op
from char2.errors import DesignError

_ARITY = {"XOR": 2, "AND": 2, "INV": 1}
_MAX_INPUT_BITS = 1 << 20


def write(circuit: Circuit) -> str:
    if circuit.count(Op.REFRESH):
        raise DesignError("Bristol Fashion has no gate for a refresh")
    circuit = _with_a_gate_per_output(circuit)
    wires = circuit.input_bits + len(circuit.gates)
    last = {wire: at for at, wire in enumerate(circuit.outputs, wires - len(circuit.outputs))}
    others = itertools.count()
    number = [last[wire] if wire in last else next(others) for wire in range(wires)]
    lines = [
        f"{len(circuit.gates)} {wires}",
        f"1 {circuit.input_bits}",
        f"1 {len(circuit.outputs)}",
        "",
    ]
    for wire, (op, inputs) in enumerate(circuit.gates, circuit.input_bits):
        operands = " ".join(str(number[operand]) for operand in inputs)
        lines.append(f"{len(inputs)} 1 {operands} {number[wire]} {op.value}")
    return "\n".join(lines) + "\n"


def _with_a_gate_per_output(circuit: Circuit) -> Circuit:
    """Copy, by two inversions, each output that is an input or repeats an earlier output."""
    gates = list(circuit.gates)
    outputs: list[int] = []
    for wire in circuit.outputs:
        if wire < circuit.input_bits or wire in outputs:
            inverse = circuit.input_bits + len(gates)
            gates += [Gate(Op.INV, (wire,)), Gate(Op.INV, (inverse,))]
            wire = inverse + 1
        outputs.append(wire)
    return Circuit(circuit.input_bits, tuple(gates), tuple(outputs))


def read(text: str, name: str) -> Circuit:
    """Several input or output values are joined into one. Errors call the file `name`."""
    lines = [
        (f"{name}, line {number}", line.split())
        for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1)
        if line.strip()
    ]
    if len(lines) < 3:
        raise DesignError(f"{name}: a circuit in Bristol Fashion starts with three lines of sizes")
    sizes = _numbers(*lines[0])
    if len(sizes) != 2:
        raise DesignError(f"{lines[0][0]}: expected the number of gates and the number of wires")
    gate_count, wire_count = sizes
    input_bits, output_bits = _total_width(*lines[1], "input"), _total_width(*lines[2], "output")
    if max(input_bits, output_bits) > wire_count:
        raise DesignError(f"{name}: its inputs or outputs need more than its {wire_count} wires")
    if input_bits > _MAX_INPUT_BITS:
        raise DesignError(f"{name}: {input_bits} input bits exceed the limit of {_MAX_INPUT_BITS}")
    if len(lines) - 3 != gate_count:
        raise DesignError(f"{name}: it declares {gate_count} gates, but has {len(lines) - 3}")

    renumbered = {wire: wire for wire in range(input_bits)}
    gates = []
    for place, words in lines[3:]:
        op, inputs, output = _gate(place, words)
        for wire in inputs:
            if wire not in renumbered:
                raise DesignError(f"{place}: wire {wire} is read before it is written")
        if output >= wire_count:
            raise DesignError(f"{place}: wire {output} is not among the {wire_count} declared")
        if output in renumbered:
            raise DesignError(f"{place}: wire {output} already has a value")
        gates.append(Gate(op, tuple(renumbered[wire] for wire in inputs)))
        renumbered[output] = len(renumbered)
    outputs = range(wire_count - output_bits, wire_count)
    for wire in outputs:
        if wire not in renumbered:
            raise DesignError(f"{name}: no gate writes output wire {wire}")
    return Circuit(input_bits, tuple(gates), tuple(renumbered[wire] for wire in outputs))


def _numbers(place: str, words: list[str]) -> list[int]:
    for word in words:
        if not re.fullmatch("[0-9]{1,18}", word):
            raise DesignError(f"{place}: expected a count or a wire's number, not {word[:40]!r}")
    return [int(word) for word in words]


def _total_width(place: str, words: list[str], side: str) -> int:
    count, *widths = _numbers(place, words)
    if count != len(widths) or not sum(widths):
        raise DesignError(
            f"{place}: expected the number of {side} values and then the width of each, "
            "as in '1 8'; the older Bristol Format is not read"
        )
    return sum(widths)


def _gate(place: str, words: list[str]) -> tuple[Op, list[int], int]:
    *fields, written = words
    kind = written.upper()
    if not (arity := _ARITY.get(kind)):
        raise DesignError(f"{place}: a gate ends in XOR, AND or INV, not {written[:40]!r}")
    numbers = _numbers(place, fields)
    if numbers[:2] != [arity, 1] or len(numbers) != arity + 3:
        raise DesignError(f"{place}: expected '{arity} 1 {'INPUT ' * arity}OUTPUT {kind}'")
    return Op(kind), numbers[2:-1], numbers[-1]
