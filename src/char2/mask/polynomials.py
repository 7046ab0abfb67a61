"""A gadget's wires as polynomials over GF(2).

A monomial is a number with a bit for each of its variables. Variable i is wire i.
"""

from collections import Counter

from char2.bitmatrix import set_bits
from char2.circuit import Op
from char2.mask.gadget import Gadget

Polynomial = frozenset[int]

MAX_TERMS = 500_000


class TooLargeError(Exception):
    """A limit on work was reached. The message says which."""


def expand(gadget: Gadget) -> list[Polynomial]:
    wires = [frozenset({1 << variable}) for variable in range(gadget.input_shares + gadget.randoms)]
    terms = 0
    for op, inputs in gadget.gates:
        first, last = wires[inputs[0]], wires[inputs[-1]]
        terms += len(first) * len(last) if op is Op.AND else len(first) + len(last)
        if terms > MAX_TERMS:
            raise TooLargeError(f"the wires expand to over {MAX_TERMS:,} terms")
        if op is Op.AND:
            products = Counter(left | right for left in first for right in last)
            wires.append(frozenset(term for term, count in products.items() if count % 2))
        else:
            wires.append(first ^ (last if op is Op.XOR else {0}))
    return wires


def function_of(gadget: Gadget, output: str) -> str | None:
    """The XOR of an output's shares in terms of the inputs, or None if the masks change it."""
    wires = expand(gadget)
    total: Polynomial = frozenset()
    for wire in gadget.outputs[output]:
        total ^= wires[wire]
    # A product of k inputs expands to all d^k products of one share of each, and to nothing else.
    products: Counter[tuple[int, ...]] = Counter()
    for monomial in total:
        factors = tuple(variable // gadget.shares for variable in set_bits(monomial))
        if monomial >> gadget.input_shares or len(set(factors)) < len(factors):
            return None
        products[factors] += 1
    if any(count != gadget.shares ** len(factors) for factors, count in products.items()):
        return None
    terms = (" * ".join(gadget.inputs[i] for i in factors) or "1" for factors in sorted(products))
    return " + ".join(terms) or "0"
