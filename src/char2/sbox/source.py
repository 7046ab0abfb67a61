"""A circuit as one self-contained file of bitsliced C."""

from char2.circuit import Circuit, Op
from char2.csource import render_for_user

_EXPRESSIONS = {
    Op.XOR: "w{} ^ w{}",
    Op.AND: "w{} & w{}",
    Op.INV: "({name}_word)~w{}",
    Op.REFRESH: "w{}",
}


def bitsliced_c(circuit: Circuit, name: str) -> str:
    """The file defines the function `name(y, x)`; `name` must be a C identifier."""
    read = {wire for gate in circuit.gates for wire in gate.inputs} | set(circuit.outputs)
    wires = {bit: f"x[{bit}]" for bit in range(circuit.input_bits) if bit in read}
    for wire, (op, inputs) in enumerate(circuit.gates, circuit.input_bits):
        wires[wire] = _EXPRESSIONS[op].format(*inputs, name=name)
    return render_for_user(
        "bitsliced_sbox.c.j2",
        name=name,
        table=circuit.table(),
        digits=(len(circuit.outputs) + 3) // 4,
        ands=circuit.count(Op.AND),
        input_bits=circuit.input_bits,
        wires=wires,
        outputs=circuit.outputs,
    )
