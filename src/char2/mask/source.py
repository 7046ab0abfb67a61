"""A circuit as one self-contained file of masked, bitsliced C."""

from char2.circuit import Circuit, Op
from char2.csource import check_name, render_for_user
from char2.errors import DesignError
from char2.mask.composition import find_flaw


def masked_c(circuit: Circuit, name: str) -> str:
    """The file defines the function `name`. The circuit must have the refreshes that it needs."""
    check_name(name)
    if flaw := find_flaw(circuit):
        raise DesignError(f"the circuit needs more refreshes: {flaw}")
    slots = _assign_slots(circuit)
    return render_for_user(
        "masked_sbox.c.j2",
        name=name,
        input_bits=circuit.input_bits,
        counts={op.name: circuit.count(op) for op in Op},
        slot_count=max(slots) + 1,
        steps=[
            (op.name, [slots[wire] for wire in (result, *inputs)])
            for result, (op, inputs) in enumerate(circuit.gates, circuit.input_bits)
        ],
        outputs=[slots[wire] for wire in circuit.outputs],
    )


def _assign_slots(circuit: Circuit) -> list[int]:
    """Give each wire a slot that is idle. A result never shares a slot with its operands."""
    gates = list(enumerate(circuit.gates, circuit.input_bits))
    last_reader = {wire: result for result, gate in gates for wire in gate.inputs}
    outputs = set(circuit.outputs)
    slots = list(range(circuit.input_bits))
    slot_count = len(slots)
    idle: list[int] = []
    for result, gate in gates:
        if not idle:
            idle.append(slot_count)
            slot_count += 1
        slots.append(idle.pop())
        for wire in sorted({result, *gate.inputs} - outputs):
            if last_reader.get(wire, result) == result:
                idle.append(slots[wire])
    return slots
