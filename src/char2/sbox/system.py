"""The linear system of both heuristics: f = h + g_1 h_1 + ... + g_t h_t, for given g_i."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from char2.bitmatrix import Coordinates, apply
from char2.sbox.boolean import Function
from char2.sbox.products import Product


class Term(NamedTuple):
    """The product of a chosen factor g_i with an unknown h_i, which `choices` span."""

    factor: Function
    choices: Sequence[Function]


def random_sum(functions: Sequence[Function], random: Random) -> Function:
    return apply(functions, random.getrandbits(len(functions)))


def random_product(functions: Sequence[Function], random: Random) -> Product:
    return Product(random_sum(functions, random), random_sum(functions, random))


def rank_bound(basis_size: int, terms: int) -> int:
    """Some columns always depend on others, as g_i g_j = g_j g_i and g_i g_i = g_i 1 = g_i."""
    terms = min(terms, basis_size - 1)
    return (terms + 1) * basis_size - terms * (terms + 3) // 2


def columns(terms: Sequence[Term], free: Sequence[Function]) -> list[Function]:
    """`free` spans h. It comes first, so that solutions use it in preference to products."""
    return [*free, *(factor & choice for factor, choices in terms for choice in choices)]


def solve(
    terms: Sequence[Term], free: Sequence[Function], targets: Sequence[Function]
) -> list[Product]:
    """Return the products g_i h_i of every target. Unknowns that are not needed stay zero."""
    coordinates = Coordinates(columns(terms, free))
    products = []
    for target in targets:
        solution = coordinates.of(target) >> len(free)
        for factor, choices in terms:
            products.append(Product(factor, apply(choices, solution)))
            solution >>= len(choices)
    return products
