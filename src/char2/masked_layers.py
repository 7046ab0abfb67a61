"""The library's masked S-box layers: each circuit of `circuits/` as a program over slots."""

import heapq
import itertools
from dataclasses import dataclass
from importlib import resources

from char2 import bristol
from char2.circuit import Circuit, Op
from char2.csource import render
from char2.errors import DesignError

SERPENT = [f"serpent{box}" for box in range(8)]
BOXES = ["present", "icepole", "aes", "khazad", *SERPENT]
_MAX_SLOTS = 256

# A gate's result and its two operands.
_Wires = tuple[int, int, int]


@dataclass(frozen=True)
class Program:
    bits: int
    slots: int
    # For each stage, how many XORs and then ANDs it has.
    stages: list[tuple[int, int]]
    gates: list[_Wires]
    outputs: list[int]


def load(box: str) -> Circuit:
    path = resources.files("char2") / "circuits" / f"{box}.bristol"
    return bristol.read(path.read_text(encoding="utf-8"), path.name)


def _stages(circuit: Circuit, ones: int) -> list[tuple[list[_Wires], list[_Wires]]]:
    stages: list[tuple[list[_Wires], list[_Wires]]] = [([], [])]
    for wire, (op, inputs) in enumerate(circuit.gates, circuit.input_bits):
        ands = stages[-1][1]
        can_pair = op is Op.AND and len(ands) == 1 and ands[0][0] not in inputs
        if ands and not can_pair:
            stages.append(([], []))
        left, right = (inputs[0], ones) if op is Op.INV else inputs
        stages[-1][op is Op.AND].append((wire, left, right))
    return stages


def compile_program(circuit: Circuit) -> Program:
    """A slot is free again after its last use. The ANDs of a stage count as one use."""
    bits, ones = circuit.input_bits, -1
    stages = _stages(circuit, ones)
    steps = [step for xors, ands in stages for step in (*([gate] for gate in xors), ands)]
    last_use = {wire: at for at, step in enumerate(steps) for gate in step for wire in gate}
    last_use |= dict.fromkeys(circuit.outputs, len(steps))
    slot_of = {wire: wire for wire in range(bits)} | {ones: bits}
    unused = itertools.count(bits + 1)
    free: list[int] = []
    gates = []
    for at, step in enumerate(steps):
        for result, left, right in step:
            slot_of[result] = heapq.heappop(free) if free else next(unused)
            gates.append((slot_of[result], slot_of[left], slot_of[right]))
        for wire in {wire for gate in step for wire in gate if last_use[wire] == at}:
            heapq.heappush(free, slot_of[wire])
    slots = next(unused)
    if slots > _MAX_SLOTS:
        raise DesignError(f"the circuit needs {slots} slots, and a byte names only {_MAX_SLOTS}")
    counts = [(len(xors), len(ands)) for xors, ands in stages]
    return Program(bits, slots, counts, gates, [slot_of[wire] for wire in circuit.outputs])


def files() -> dict[str, str]:
    programs = {box: compile_program(load(box)) for box in BOXES}
    slots = {box: programs[box].slots for box in BOXES if box not in SERPENT}
    slots["serpent"] = max(programs[box].slots for box in SERPENT)
    return {
        "lib/src/masking/generated/sizes.h": render("masked_sizes.h.j2", slots=slots),
        "lib/src/masking/circuits.c": render(
            "masked_circuits.c.j2", programs=programs, serpent=SERPENT
        ),
    }
