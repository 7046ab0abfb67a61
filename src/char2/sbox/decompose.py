"""From an S-box's table to a circuit with few ANDs.

The methods are those of Goudarzi and Rivain, "On the Multiplicative Complexity of Boolean Functions
and Bitsliced Higher-Order Masking".
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from random import Random

from char2.bitmatrix import Span
from char2.circuit import Circuit
from char2.errors import DesignError
from char2.sbox import constructive, generic, improved, xors
from char2.sbox.boolean import Function, affine_basis, output_functions
from char2.sbox.products import Product, Schedule, flattened, pruned, scheduled
from char2.sbox.table import SBox

INPUT_BITS = range(4, 11)
PARALLEL = (1, 2, 4)


class Method(StrEnum):
    CONSTRUCTIVE = "constructive"
    GENERIC = "generic"
    IMPROVED = "improved"


@dataclass(frozen=True)
class Options:
    method: Method = Method.IMPROVED
    parallel: int = 1
    seed: int = 0
    # Multiplies the number of searches that the improved method runs.
    effort: int = 1


@dataclass(frozen=True)
class Decomposition:
    circuit: Circuit
    # How many ANDs each group has, in the circuit's order.
    groups: tuple[int, ...]


def decompose(
    box: SBox, options: Options, progress: Callable[[float], None] = lambda _: None
) -> Decomposition:
    """Prefer fewer groups, then fewer ANDs, then fewer gates. `progress` goes from 0 to 1."""
    bits = box.input_bits
    if bits not in INPUT_BITS:
        raise DesignError(
            f"the S-box has {len(box.values)} entries, but a decomposition needs "
            f"{1 << INPUT_BITS[0]} to {1 << INPUT_BITS[-1]} "
            f"({INPUT_BITS[0]} to {INPUT_BITS[-1]} input bits)"
        )
    if options.parallel not in PARALLEL:
        raise DesignError(f"a group holds 1, 2 or 4 ANDs, not {options.parallel}")
    outputs = output_functions(box)
    nonlinear = Span(affine_basis(bits)).extend(outputs)
    schedules = [
        scheduled(bits, pruned(bits, products, outputs), options.parallel)
        for products in _candidates(bits, nonlinear, options, progress)
    ]
    least = min(map(_cost, schedules))
    finalists = [
        Decomposition(xors.circuit(bits, groups, outputs), tuple(map(len, groups)))
        for groups in schedules
        if _cost(groups) == least
    ]
    best = min(finalists, key=lambda finalist: len(finalist.circuit.gates))
    if best.circuit.table() != box.values:
        raise AssertionError("the circuit differs from the table")
    progress(1)
    return best


def _cost(groups: Schedule) -> tuple[int, int]:
    return len(groups), len(flattened(groups))


def _candidates(
    bits: int, outputs: list[Function], options: Options, progress: Callable[[float], None]
) -> Iterator[list[Product]]:
    random = Random(options.seed)
    if not outputs:
        yield []
    elif options.method is Method.CONSTRUCTIVE:
        yield constructive.decompose(bits, outputs)
    elif options.method is Method.GENERIC:
        yield generic.decompose(bits, outputs, options.parallel, random)
    else:
        # It costs nothing, and wins when the outputs have few monomials.
        yield constructive.decompose(bits, outputs)
        attempts = improved.ATTEMPTS[bits] * options.effort
        for attempt in range(attempts):

            def report(share: float, finished: int = attempt) -> None:
                progress((finished + share) / attempts)

            yield improved.decompose(bits, outputs, options.parallel, random, attempt, report)
