"""Turns a schedule of products into a circuit, with few XORs."""

import heapq
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from char2.bitmatrix import Coordinates, set_bits
from char2.circuit import Circuit, Gate, Op
from char2.sbox.boolean import Function
from char2.sbox.products import Schedule, basis, flattened

# A form is a sum of the basis's functions, as a mask: bit 0 for the constant 1, then the inputs,
# then the products.
Form = int


class _Pair(NamedTuple):
    """Two terms that several sums have in common."""

    first: "Form | _Pair"
    second: "Form | _Pair"


_Term = Form | _Pair


def circuit(bits: int, groups: Schedule, outputs: Sequence[Function]) -> Circuit:
    coordinates = Coordinates(basis(bits, flattened(groups)))
    factors = [[tuple(map(coordinates.of, product)) for product in group] for group in groups]
    results = [coordinates.of(output) for output in outputs]
    wanted = [form for group in factors for pair in group for form in pair] + results
    builder = _Builder(bits, _share_pairs(_reuse_earlier([form & ~1 for form in wanted])))
    for group in factors:
        builder.multiply([tuple(map(builder.wire, pair)) for pair in group])
    output_wires = tuple(map(builder.wire, results))
    return Circuit(bits, tuple(builder.gates), output_wires)


def _reuse_earlier(forms: Sequence[Form]) -> dict[Form, list[Form]]:
    """Start each sum from the one or two earlier forms that leave the fewest terms to add."""
    sums: dict[Form, list[Form]] = {}
    for form in forms:
        if form.bit_count() < 2 or form in sums:
            continue
        starts: list[tuple[Form, ...]] = [()]
        if sums:
            starts.append((min(sums, key=lambda earlier: (form ^ earlier).bit_count()),))
        if len(sums) > 1:
            pairs = itertools.combinations(sums, 2)
            starts.append(min(pairs, key=lambda pair: (form ^ pair[0] ^ pair[1]).bit_count()))
        sums[form] = min((_completed(start, form) for start in starts), key=len)
    return sums


def _completed(start: Sequence[Form], form: Form) -> list[Form]:
    for term in start:
        form ^= term
    return [*start, *(1 << bit for bit in set_bits(form))]


def _share_pairs(sums: dict[Form, list[Form]]) -> dict[Form, list[_Term]]:
    """Paar's heuristic: compute the commonest pair of terms once, until no pair repeats."""
    users_of: dict[_Term, int] = {}
    for row, summands in enumerate(sums.values()):
        for term in summands:
            users_of[term] = users_of.get(term, 0) | 1 << row
    terms, users = list(users_of), list(users_of.values())
    # Counts only fall, so a stale entry is put right when it reaches the front.
    queue: list[tuple[int, int, int]] = []

    def enqueue(first: int, second: int) -> None:
        if (count := (users[first] & users[second]).bit_count()) > 1:
            heapq.heappush(queue, (-count, first, second))

    for first, second in itertools.combinations(range(len(terms)), 2):
        enqueue(first, second)
    while queue:
        negated_count, first, second = heapq.heappop(queue)
        common = users[first] & users[second]
        if common.bit_count() != -negated_count:
            enqueue(first, second)
            continue
        users[first] ^= common
        users[second] ^= common
        users.append(common)
        terms.append(_Pair(terms[first], terms[second]))
        for other in range(len(terms) - 1):
            enqueue(other, len(terms) - 1)
    return {
        form: [term for term, rows in zip(terms, users, strict=True) if rows >> row & 1]
        for row, form in enumerate(sums)
    }


class _Builder:
    """Emits each XOR just before its first use."""

    def __init__(self, bits: int, sums: dict[Form, list[_Term]]) -> None:
        self.gates: list[Gate] = []
        self._bits = bits
        self._sums = sums
        self._wires: dict[_Term, int] = {2 << bit: bit for bit in range(bits)}
        self._next_product: Form = 2 << bits

    def multiply(self, group: Sequence[tuple[int, ...]]) -> None:
        for operands in group:
            self._wires[self._next_product] = self._gate(Op.AND, *operands)
            self._next_product <<= 1

    def wire(self, term: _Term) -> int:
        if term not in self._wires:
            self._wires[term] = self._compute(term)
        return self._wires[term]

    def _compute(self, term: _Term) -> int:
        if isinstance(term, _Pair):
            return self._add(term)
        if term & 1:
            return self._gate(Op.INV, self.wire(term ^ 1))
        return self._add(self._sums[term]) if term else self._gate(Op.XOR, 0, 0)

    def _add(self, terms: Sequence[_Term]) -> int:
        total = self.wire(terms[0])
        for term in terms[1:]:
            total = self._gate(Op.XOR, total, self.wire(term))
        return total

    def _gate(self, op: Op, *inputs: int) -> int:
        self.gates.append(Gate(op, inputs))
        return self._bits + len(self.gates) - 1
