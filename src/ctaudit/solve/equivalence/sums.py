"""Puts chains of additions in one order, whichever the programmer or the compiler chose.

(a + b) + c and a + (b + c) have no carry in common, so cuts cannot join them. Values at one random
input choose where a chain ends and how its terms are ordered: equal words get the same treatment
even if they are built differently. Any such choice leaves the sum's value as it was.
"""

from collections import Counter
from collections.abc import Sequence

from ctaudit.ir.models import Model
from ctaudit.ir.primitives import Op, ones
from ctaudit.ir.words import Word, constant
from ctaudit.solve.equivalence.terms import all_words, raw

_MOST_ADDITIONS = 64
_SUMS = Op.ADD, Op.SUB


def regrouped(roots: Sequence[Word]) -> list[Word] | None:
    """Words that equal the roots, or None if they have no chain of additions."""
    words = all_words(roots)
    if not any(word.op in _SUMS and any(map(_is_sum, word.args)) for word in words):
        return None
    sums = _Sums(words, roots)
    return [sums.rebuilt[root] for root in roots]


def _low_part(word: Word, width: int) -> Word:
    """The word that supplies the lowest `width` bits."""
    while word.op in (Op.EXTRACT, Op.CONCAT) and not word.parameter and word.args[0].width >= width:
        word = word.args[0]
    return word


def _is_sum(word: Word) -> bool:
    return _low_part(word, word.args[0].width if word.op is Op.CONCAT else word.width).op in _SUMS


class _Sums:
    def __init__(self, words: Sequence[Word], roots: Sequence[Word]) -> None:
        self._model = Model(default=None)
        self._ends = {self._key(word, word.width) for word in _used_whole(words, roots)}
        self.rebuilt: dict[Word, Word] = {}
        self._sums: dict[tuple[Word, int], Word] = {}
        for word in words:
            if (source := _low_part(word, word.width)).op in _SUMS:
                total = self._sum(self._terms(source, word.width), word.width)
                self.rebuilt[word] = self._sums[source, word.width] = total
            elif word.args:
                args = [self.rebuilt[arg] for arg in word.args]
                self.rebuilt[word] = raw(word.op, word.width, *args, parameter=word.parameter)
            else:
                self.rebuilt[word] = word

    def _key(self, word: Word, width: int) -> int:
        return self._model.value(word) & ones(width)

    def _terms(self, root: Word, width: int) -> Counter[Word]:
        """Words and their factors, which add up to the root in the lowest `width` bits."""
        terms: Counter[Word] = Counter()
        pending, additions = [(root, 1)], 0
        while pending:
            word, sign = pending.pop()
            word = _low_part(word, width)
            is_end = additions and self._key(word, width) in self._ends
            if word.op not in _SUMS or is_end or additions == _MOST_ADDITIONS:
                terms[word] += sign
                continue
            additions += 1
            pending += (word.args[0], sign), (word.args[1], sign if word.op is Op.ADD else -sign)
        return terms

    def _sum(self, terms: Counter[Word], width: int) -> Word:
        offset = sum(word.value * factor for word, factor in terms.items() if not word.unknown)
        total = constant(offset, width)
        for word in sorted(terms, key=lambda word: self._key(word, width)):
            if word.unknown:
                term = self._sums.get((word, width), raw(Op.EXTRACT, width, self.rebuilt[word]))
                term = raw(Op.MUL, width, term, constant(abs(terms[word]), width))
                total = raw(Op.ADD if terms[word] > 0 else Op.SUB, width, total, term)
        return total


def _used_whole(words: Sequence[Word], roots: Sequence[Word]) -> set[Word]:
    """The words that matter other than as terms of a sum. A chain ends at them."""
    used = set(roots)
    for word in reversed(words):
        only_moves = word.op in (Op.EXTRACT, Op.CONCAT) and not word.parameter
        if word.op not in _SUMS and (not only_moves or word in used):
            used.update(word.args)
    return used
