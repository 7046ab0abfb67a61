"""Exact probing, NI and SNI checks of a gadget, by a walk over all sets of probes.

Each wire is a row of bits, one for each monomial. Call a random a pad if it is never multiplied.
Gaussian elimination on the pads splits a set of probes into rows that are uniform and independent
of everything else, and exposed rows, which hold no pad. Only exposed rows can leak.

If they hold input shares alone, a simulator needs exactly the shares that occur in them, which
settles NI and SNI. Otherwise, and for probing security, where even all the shares of an input may
occur without harm, enumeration decides. It takes one XOR of exposed rows at a time, since the
biases of these XORs determine the joint distribution.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache, reduce
from math import comb
from operator import or_

from char2.bitmatrix import set_bits
from char2.errors import DesignError
from char2.mask.enumeration import Enumerator
from char2.mask.gadget import Gadget
from char2.mask.polynomials import Polynomial, TooLargeError, expand

MAX_SETS = 100_000_000
# Where a proof is out of reach, a short search may still find a small attack.
_SETS_WITHOUT_PROOF = 1_000_000
_MAX_SUMS = 2_000_000
_MAX_MONOMIALS = 10_000
_CACHED_ROWS = 1 << 16

Progress = Callable[[float], None]


class Property(StrEnum):
    """Each implies those before it."""

    PROBING = "probing"
    NI = "ni"
    SNI = "sni"


class Verdict(StrEnum):
    HOLDS = "holds"
    BROKEN = "broken"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    reason: str
    probes: tuple[int, ...] = ()


def verify(
    gadget: Gadget, wanted: Property, order: int, progress: Progress = lambda _: None
) -> Result:
    """Decide a property for up to `order` probes. A break comes with a smallest set of wires."""
    if not 1 <= order < gadget.shares:
        raise DesignError(
            f"with {gadget.shares} shares, the order must be from 1 to {gadget.shares - 1}, "
            f"not {order}"
        )
    # NI is the cheaper walk, and most gadgets that are probing secure have it.
    if wanted is Property.PROBING:
        stronger = verify(gadget, Property.NI, order, progress)
        if stronger.verdict is Verdict.HOLDS:
            return Result(Verdict.HOLDS, "follows from NI")
    try:
        return _Search(gadget, wanted).run(order, progress)
    except TooLargeError as error:
        return Result(Verdict.UNKNOWN, str(error))


def _pads(terms: Set[int], gadget: Gadget) -> set[int]:
    multiplied = reduce(or_, (term for term in terms if term.bit_count() > 1), 0)
    return {term for term in terms if term >> gadget.input_shares and not term & multiplied}


class _Search:
    def __init__(self, gadget: Gadget, wanted: Property) -> None:
        self._gadget, self._wanted = gadget, wanted
        first = (1 << gadget.shares) - 1
        self._sharings = [first << i * gadget.shares for i in range(len(gadget.inputs))]
        self._enumerator = Enumerator(self._sharings)
        self._sums = 0
        self._support = lru_cache(_CACHED_ROWS)(self._row_support)
        self._seen = lru_cache(_CACHED_ROWS)(self._row_seen)
        self._most_shares = lru_cache(_CACHED_ROWS)(self._count_shares)

        # A constant term changes nothing that a probe learns.
        polynomials = [polynomial - {0} for polynomial in expand(gadget)]
        terms = set[int]().union(*polynomials)
        if len(terms) > _MAX_MONOMIALS:
            raise TooLargeError(f"the wires hold over {_MAX_MONOMIALS:,} different monomials")
        pads = _pads(terms, gadget)
        self._monomials = sorted(pads) + sorted(terms - pads)
        self._pads = (1 << len(pads)) - 1
        self._choose_probes(polynomials)

    def _choose_probes(self, polynomials: list[Polynomial]) -> None:
        """List the distinct rows, their wires, and how many shares each allows a simulator."""
        column = {monomial: 1 << i for i, monomial in enumerate(self._monomials)}
        outputs = [wire for shares in self._gadget.outputs.values() for wire in shares]
        internal = [wire for wire in range(len(polynomials)) if wire not in outputs]
        chosen: dict[int, tuple[int, int]] = {}
        for wire in outputs + internal:
            row = sum(column[monomial] for monomial in polynomials[wire])
            allowance = 0 if self._wanted is Property.SNI and wire in outputs else 1
            if row and not (allowance and self._pays_for_itself(row)):
                chosen.setdefault(row, (wire, allowance))
        self._rows = list(chosen)
        self._wires = [wire for wire, _ in chosen.values()]
        self._allowances = [allowance for _, allowance in chosen.values()]

    def _pays_for_itself(self, row: int) -> bool:
        """A probe such as a0 * b1 needs no more than it allows, so no smallest break has one."""
        support = self._support(row)
        return (
            self._wanted is not Property.PROBING
            and not support >> self._gadget.input_shares
            and self._most_shares(support) <= 1
        )

    def run(self, order: int, progress: Progress) -> Result:
        counts = [comb(len(self._rows), size) for size in range(1, order + 1)]
        total, done = sum(counts), 0
        for size, count in enumerate(counts, 1):
            if total > MAX_SETS and done + count > _SETS_WITHOUT_PROOF:
                raise TooLargeError(
                    f"holds at order {size - 1}; order {order} has {total:.2g} sets of probes, "
                    f"and the limit is {MAX_SETS:.0g}"
                )
            for first in range(len(self._rows) - size + 1):
                if result := self._extend(self._rows[first:], (), (), 0, 0, size):
                    return result
                done += comb(len(self._rows) - first - 1, size - 1)
                progress(done / total)
        return Result(Verdict.HOLDS, f"{total:,} sets of probes checked")

    def _extend(
        self,
        rows: list[int],
        probes: tuple[int, ...],
        exposed: tuple[int, ...],
        support: int,
        allowance: int,
        missing: int,
    ) -> Result | None:
        """Try all ways to add `missing` probes, of which rows[0] is the first.

        `rows` is a tail of the list of rows, reduced by the probes so far. Smaller sets passed.
        """
        pads, row, index = self._pads, rows[0], len(self._rows) - len(rows)
        probes += (index,)
        allowance += self._allowances[index]
        if not row & pads:
            exposed += (row,)
            support |= self._support(row)
        if missing == 1:
            return None if row & pads else self._judge(probes, exposed, support, allowance)
        pivot = row & -row & pads
        rest = [other ^ row if other & pivot else other for other in rows[1:]]
        if missing == 2:
            # A last probe that keeps a pad adds nothing to a set that has passed.
            starts = [start for start, other in enumerate(rest) if not other & pads]
        else:
            starts = list(range(len(rest) - missing + 2))
        for start in starts:
            if result := self._extend(
                rest[start:], probes, exposed, support, allowance, missing - 1
            ):
                return result
        return None

    def _judge(
        self, probes: tuple[int, ...], exposed: tuple[int, ...], support: int, allowance: int
    ) -> Result | None:
        gadget, probing = self._gadget, self._wanted is Property.PROBING
        limit = gadget.shares - 1 if probing else allowance
        if self._most_shares(support) <= limit:
            return None
        seen = support
        if probing or support >> gadget.input_shares:
            seen = self._seen_jointly(exposed)
        for name, sharing in zip(gadget.inputs, self._sharings, strict=True):
            if (seen & sharing).bit_count() > limit:
                needed = ", ".join(gadget.labels[share] for share in set_bits(seen & sharing))
                reason = (
                    f"what these probes see depends on the secret {name}"
                    if probing
                    else f"simulating these probes needs {needed}, but may use {limit} of "
                    f"{name}'s shares"
                )
                return Result(Verdict.BROKEN, reason, tuple(sorted(self._wires[i] for i in probes)))
        return None

    def _seen_jointly(self, exposed: tuple[int, ...]) -> int:
        self._sums += 1 << len(exposed)
        if self._sums > _MAX_SUMS:
            raise TooLargeError(f"enumeration reached its limit of {_MAX_SUMS:,} sums of probes")
        sums = [0]
        for row in exposed:
            sums += [row ^ earlier for earlier in sums]
        return reduce(or_, map(self._seen, sums))

    def _row_seen(self, row: int) -> int:
        polynomial = frozenset(self._monomials[column] for column in set_bits(row))
        if _pads(polynomial, self._gadget):
            return 0  # this sum has a pad of its own
        if self._wanted is not Property.PROBING:
            return self._enumerator.shares_seen(polynomial)
        if self._most_shares(self._support(row)) < self._gadget.shares:
            return 0
        return self._enumerator.secrets_seen(polynomial)

    def _row_support(self, row: int) -> int:
        return reduce(or_, (self._monomials[column] for column in set_bits(row)), 0)

    def _count_shares(self, variables: int) -> int:
        return max((variables & sharing).bit_count() for sharing in self._sharings)
