"""The construction behind Theorem 2 of Goudarzi and Rivain. It needs no search."""

from collections.abc import Sequence

from char2.sbox.boolean import Function, moebius, monomials
from char2.sbox.products import Product, monomial_products


def and_bound(bits: int, outputs: int, expanded: int) -> int:
    shared = bits - expanded
    return outputs * ((1 << expanded) - 1) + (1 << shared) - shared - 1


def decompose(bits: int, outputs: Sequence[Function]) -> list[Product]:
    """Share all monomials in the low variables, and expand as f = g + x h in each of the others."""
    shared = bits - min(range(bits + 1), key=lambda k: and_bound(bits, len(outputs), k))
    products = monomial_products(bits, range(1 << shared))
    layers = []
    normal_forms = [moebius(output, bits) for output in outputs]
    for bit in reversed(range(shared, bits)):
        splits = [divmod(form, 1 << (1 << bit)) for form in normal_forms]
        variable = monomials(bits)[1 << bit]
        layers.append([Product(variable, moebius(cofactor, bits)) for cofactor, _ in splits])
        normal_forms = [part for split in splits for part in split]
    return products + [product for layer in reversed(layers) for product in layer]
