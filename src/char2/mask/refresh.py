"""Refreshes that make any circuit safe to mask.

Goudarzi and Rivain ("On the Multiplicative Complexity of Boolean Functions and Bitsliced
Higher-Order Masking") refresh one operand of every AND. That composes because an attack needs an
AND in which one probe gives two useful shares, one of each operand. A refresh that is SNI makes a
sharing that is independent of all others, and if only one AND reads it, then its shares cancel
against no other operand. `composition.find_flaw` confirms this for each circuit.
"""

from char2.circuit import Circuit, Gate, Op


def refreshed(circuit: Circuit) -> Circuit:
    """Give the first operand of each AND its own refresh. Independent ANDs stay adjacent."""
    gates: list[Gate] = []
    moved = list(range(circuit.input_bits))

    def append(op: Op, *inputs: int) -> int:
        gates.append(Gate(op, inputs))
        return circuit.input_bits + len(gates) - 1

    waiting: list[tuple[int, ...]] = []

    def append_waiting_ands() -> None:
        fresh = [append(Op.REFRESH, moved[first]) for first, _ in waiting]
        for first, (_, second) in zip(fresh, waiting, strict=True):
            moved.append(append(Op.AND, first, moved[second]))
        waiting.clear()

    for op, inputs in circuit.gates:
        if op is not Op.AND or max(inputs) >= len(moved):
            append_waiting_ands()
        if op is Op.AND:
            waiting.append(inputs)
        else:
            moved.append(append(op, *(moved[wire] for wire in inputs)))
    append_waiting_ands()
    return Circuit(circuit.input_bits, tuple(gates), tuple(moved[w] for w in circuit.outputs))
