"""The improved method (sections 4.3 and 4.4 of Goudarzi and Rivain).

Each step computes one more output, and its products join the basis. Its system need not have full
rank. Beyond the paper, a step accepts any XOR of the missing outputs, and takes the products from
`bilinear` where no system does better.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from char2.bitmatrix import Span
from char2.sbox import bilinear
from char2.sbox.boolean import Function, moebius
from char2.sbox.products import Product, basis, flattened, minimal_basis, scheduled
from char2.sbox.system import Term, columns, random_product, random_sum, rank_bound, solve

# By input width: how many searches to run, and how many systems of one size a step tries.
# Counts, unlike time limits, give the same circuit on every machine.
ATTEMPTS = {4: 200, 5: 60, 6: 8, 7: 2, 8: 1, 9: 1, 10: 1}
_TRIALS = {4: 16, 5: 64, 6: 256, 7: 400, 8: 400, 9: 100, 10: 30}
_RANK_TRIALS_PER_TRIAL = 8

# Up to this width trials are cheap, so the search is wider: its factors are uniform, it tries even
# hopeless sizes, and every other attempt does without the minimal basis.
_SMALL_BITS = 5


def decompose(
    bits: int,
    outputs: Sequence[Function],
    parallel: int,
    random: Random,
    attempt: int,
    progress: Callable[[float], None],
) -> list[Product]:
    from_nothing = bits <= _SMALL_BITS and attempt % 2 == 1
    products = [] if from_nothing else minimal_basis(bits)
    while missing := Span(basis(bits, products)).extend(outputs):
        progress(1 - len(missing) / len(outputs))
        groups = scheduled(bits, products, parallel)
        products = flattened(groups)
        vacancies = parallel - len(groups[-1]) if groups else 0
        step = _Step(bits, products, flattened(groups[:-1]), vacancies, missing, random)
        if from_nothing:
            products = products + (step.solved(most_terms=2) or step.filler())
        else:
            direct = step.bilinear()
            products = products + (step.solved(most_terms=len(direct) - 1) or direct)
    return products


def _factors(products: Sequence[Product]) -> list[Function]:
    return [factor for product in products for factor in product]


@dataclass(frozen=True)
class _Step:
    bits: int
    products: list[Product]
    # The first new products fill the last group's vacancies, and so may use only earlier groups.
    before_last_group: list[Product]
    vacancies: int
    missing: list[Function]
    random: Random

    def _usable(self, position: int) -> list[Product]:
        return self.before_last_group if position < self.vacancies else self.products

    def filler(self) -> list[Product]:
        return [random_product(basis(self.bits, self._usable(0)), self.random)]

    def bilinear(self) -> list[Product]:
        """Adding known functions to a target is free, and may lower its rank."""
        known = [moebius(function, self.bits) for function in basis(self.bits, self.products)]
        missing = [moebius(function, self.bits) for function in self.missing]
        targets = list(missing)
        for _ in range(_RANK_TRIALS_PER_TRIAL * _TRIALS[self.bits]):
            if target := random_sum(missing, self.random):
                targets.append(target ^ random_sum(known, self.random))
        mixed = bilinear.mixed_monomials(self.bits)
        distinct = dict.fromkeys(target & mixed for target in targets)
        best = min(distinct, key=lambda target: bilinear.rank(target, self.bits))
        return bilinear.decompose(moebius(best, self.bits), self.bits)

    def solved(self, most_terms: int) -> list[Product] | None:
        known = basis(self.bits, self.products)
        known_span = Span(known)
        monomial_count = len(minimal_basis(self.bits))
        for count in range(1, most_terms + 1):
            usable = [self._usable(position) for position in range(count)]
            choices = [basis(self.bits, products) for products in usable]
            reusable = [_factors(products[monomial_count:]) for products in usable]
            for _ in range(self._trials(len(known), count)):
                terms = list(map(Term, map(self._factor, reusable, choices), choices))
                span = known_span.copy()
                span.extend(columns(terms, ()))
                for index, output in enumerate(self.missing):
                    if not span.add(output):
                        return solve(terms, known + self.missing[:index], [output])
        return None

    def _trials(self, basis_size: int, terms: int) -> int:
        """A rank drop of d leaves each XOR of outputs one chance in 2^d, barring structure."""
        trials = _TRIALS[self.bits]
        drop = (1 << self.bits) - rank_bound(basis_size, terms)
        is_hopeless = drop > len(self.missing) + trials.bit_length()
        return 1 if is_hopeless and self.bits > _SMALL_BITS else trials

    def _factor(self, reusable: list[Function], functions: list[Function]) -> Function:
        """Earlier factors look random and are computed anyway, so their sums take few XORs."""
        if self.bits <= _SMALL_BITS or len(reusable) < self.bits:
            return random_sum(functions, self.random)
        first, second = self.random.sample(reusable, 2)
        return first ^ second ^ self.random.choice(functions)
