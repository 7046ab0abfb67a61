"""Whether a masked circuit with d shares resists d - 1 probes, for every d.

The method is that of Belaïd, Goudarzi and Rivain, "Tight Private Circuits: Achieving Probing
Security with the Least Refreshing". XOR and INV act on each share; ANDs and refreshes are SNI, so
their results count as new, independent sharings. Each wire is then a vector over those sharings.

A probe buys one share of one wire, except in an AND, where it buys a share of each operand, with
any two indices. To collect d shares of a target with d - 1 probes, an attacker needs some share at
half price, so the target is an operand. Probing its ANDs gives their other operands for free, at
any index. An operand that equals the target modulo free vectors serves as well as the target, and
frees its own partner. There is an attack exactly if the target itself ends up free.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from char2.circuit import Circuit, Op


@dataclass(frozen=True)
class Flaw:
    """Gates are counted from 1, as are the two operands of an AND."""

    gate: int
    operand: int
    probed_gates: tuple[int, ...]

    def __str__(self) -> str:
        listed = textwrap.shorten(", ".join(map(str, self.probed_gates)), 120, placeholder=" ...")
        return (
            f"for large enough d, d - 1 probes reach all d shares of operand {self.operand} of "
            f"gate {self.gate}; the ANDs to probe are among gates {listed} (counted from 1)"
        )


def find_flaw(circuit: Circuit, advance: Callable[[int], None] = lambda _: None) -> Flaw | None:
    """The inputs must be shared independently. `advance` takes the number of ANDs done."""
    gates, operands = _flatten(circuit)
    cleared = {0}
    for position, target in enumerate(operands):
        if target not in cleared and (probed := _attack(position, operands)):
            return Flaw(gates[position // 2], position % 2 + 1, tuple(gates[i] for i in probed))
        cleared.add(target)
        advance(position // 2)
    return None


def _flatten(circuit: Circuit) -> tuple[list[int], list[int]]:
    """Return the ANDs' numbers, and their operands as vectors, two to an AND."""
    vectors = [1 << bit for bit in range(circuit.input_bits)]
    sharings = circuit.input_bits
    gates, operands = [], []
    for number, (op, inputs) in enumerate(circuit.gates, 1):
        if op is Op.XOR:
            vectors.append(vectors[inputs[0]] ^ vectors[inputs[1]])
        elif op is Op.INV:
            vectors.append(vectors[inputs[0]])
        else:
            vectors.append(1 << sharings)
            sharings += 1
        if op is Op.AND:
            gates.append(number)
            operands += [vectors[wire] for wire in inputs]
    return gates, operands


def _attack(target: int, operands: list[int]) -> list[int]:
    """Return the ANDs that together free the operand at `target`, or none."""
    residues = operands  # modulo the free vectors
    used: set[int] = set()
    probed = set()
    while True:
        wanted = residues[target]
        matches = [i for i, residue in enumerate(residues) if residue == wanted and i not in used]
        if not matches:
            return []
        used.update(matches)
        for match in matches:
            if free := residues[match ^ 1]:
                probed.add(match // 2)
                pivot = free & -free
                residues = [r ^ free if r & pivot else r for r in residues]
                if not residues[target]:
                    return sorted(probed)
