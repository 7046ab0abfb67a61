"""The generic method (section 4.2 of Goudarzi and Rivain): one system solves for any output."""

import itertools
import math
from collections.abc import Sequence
from random import Random

from char2.bitmatrix import Span
from char2.sbox.boolean import Function
from char2.sbox.products import Product, basis, flattened, minimal_basis, scheduled
from char2.sbox.system import Term, columns, random_product, random_sum, rank_bound, solve


def parameters(bits: int, outputs: int) -> tuple[int, int]:
    """Return the size of the basis and the number of products per output."""
    points = 1 << bits
    size = max(round(math.sqrt(outputs * points)), bits + 1 + len(minimal_basis(bits)))
    terms = math.ceil(points / size) - 1
    while rank_bound(size, terms) < points:
        size += 1
    return size, terms


def decompose(
    bits: int, outputs: Sequence[Function], parallel: int, random: Random
) -> list[Product]:
    least_size, term_count = parameters(bits, len(outputs))
    # Small systems seldom have full rank, but are quick to try. With few outputs the basis is close
    # to the minimal one, whose structure caps the rank, and so it must be able to grow.
    trials_per_size = max(1 << 23 - 2 * bits, 16)
    minimal = flattened(scheduled(bits, minimal_basis(bits), parallel))
    for trial in itertools.count():
        products = list(minimal)
        while bits + 1 + len(products) < least_size + trial // trials_per_size:
            earlier_groups = products[: len(products) - len(products) % parallel]
            products.append(random_product(basis(bits, earlier_groups), random))
        functions = basis(bits, products)
        terms = [Term(random_sum(functions, random), functions) for _ in range(term_count)]
        if len(Span(columns(terms, functions))) == 1 << bits:
            break
    return products + solve(terms, functions, outputs)
