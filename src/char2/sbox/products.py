"""A decomposition is a list of products. XORs cost nothing here, and `xors` supplies them later.

The factors of each product lie in the span of the affine functions and the earlier products.
So do the S-box's outputs, at the end of the list.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from char2.bitmatrix import Coordinates, Span
from char2.sbox.boolean import Function, affine_basis, monomials


class Product(NamedTuple):
    left: Function
    right: Function

    @property
    def value(self) -> Function:
        return self.left & self.right


# Groups of products that do not depend on one another, in order of evaluation.
Schedule = list[list[Product]]


def basis(bits: int, products: Iterable[Product]) -> list[Function]:
    return affine_basis(bits) + [product.value for product in products]


def flattened(groups: Schedule) -> list[Product]:
    return [product for group in groups for product in group]


def monomial_products(bits: int, exponents: Iterable[int]) -> list[Product]:
    """Compute these monomials, which must include their divisors, lowest degree first."""
    products = []
    for exponent in sorted(exponents, key=int.bit_count):
        # Factors of equal degree keep the depth low, and so the groups full.
        half = exponent
        for _ in range(exponent.bit_count() // 2):
            half &= half - 1
        if half != exponent:
            products.append(Product(monomials(bits)[exponent ^ half], monomials(bits)[half]))
    return products


def low_half(bits: int) -> int:
    return (bits + 1) // 2


def minimal_basis(bits: int) -> list[Product]:
    """Compute the monomials in the low half of the variables, and those in the high half."""
    low = low_half(bits)
    return monomial_products(bits, [*range(1 << low), *range(0, 1 << bits, 1 << low)])


def pruned(bits: int, products: Sequence[Product], outputs: Sequence[Function]) -> list[Product]:
    """Drop the products that no output needs, and those that earlier ones span."""
    coordinates = Coordinates(basis(bits, products))
    needed = 0
    for output in outputs:
        needed |= coordinates.of(output)
    kept = []
    for index, product in reversed(list(enumerate(products, bits + 1))):
        if needed >> index & 1:
            needed |= coordinates.of(product.left) | coordinates.of(product.right)
            kept.append(product)
    return kept[::-1]


def scheduled(bits: int, products: Sequence[Product], parallel: int) -> Schedule:
    """Fill each group with the earliest products whose factors are ready."""
    ready = Span(affine_basis(bits))
    waiting = list(products)
    groups = []
    while waiting:
        group = [waiting.pop(0)]
        for product in list(waiting):
            if len(group) == parallel:
                break
            if product.left in ready and product.right in ready:
                group.append(product)
                waiting.remove(product)
        ready.extend(product.value for product in group)
        groups.append(group)
    return groups
