"""Cancels secrets that a sum adds and takes away again, which needs no solver.

Compilers often offset a loop's counter by a secret, and take the offset off wherever it is used.
"""

from typing import NamedTuple

from ctaudit.ir.primitives import Op, ones
from ctaudit.ir.words import Value, Word, apply, as_value, constant, in_order

_MOST_ATOMS = 8


class _Sum(NamedTuple):
    """Modulo the word's size, it is `offset` plus each atom's unsigned value times its factor."""

    offset: int
    factors: dict[Word, int]


class Cancellation:
    """It remembers each sum, so a loop's next turn costs no more than its first."""

    def __init__(self) -> None:
        self._sums: dict[Word, _Sum] = {}

    def simplest(self, value: Value) -> Value:
        """An equal value that holds no secret, if there is one, or else the same."""
        if isinstance(value, int) or not (value.secret and value.is_term()):
            return value
        simpler = self._cancelled(value)
        return value if simpler.secret else as_value(simpler)

    def _cancelled(self, word: Word) -> Word:
        if word.op is Op.EQ:
            left, right = word.args
            return self._cancelled(left - right).eq(0)
        if word.width == 1 and word.op is Op.XOR and not word.args[1].unknown:
            return apply(Op.XOR, 1, (self._cancelled(word.args[0]), word.args[1]))
        for each in in_order([word], self._is_done):
            self._sums[each] = self._sum(each)
        offset, factors = self._sums[word]
        if any(atom.secret for atom in factors):
            return word
        result = constant(offset, word.width)
        for atom, factor in factors.items():
            result += atom.bits(0, min(atom.width, word.width)).zext(word.width) * factor
        return result

    def _is_done(self, word: Word) -> bool:
        if word not in self._sums and not _scales(word):
            self._sums[word] = _fields(word)
        return word in self._sums

    def _sum(self, word: Word) -> _Sum:
        offset, factors = 0, dict[Word, int]()
        for operand, scale in _scales(word):
            part = self._sums[operand]
            offset += scale * part.offset
            for atom, factor in part.factors.items():
                factors[atom] = factors.get(atom, 0) + scale * factor
        full = ones(word.width)
        factors = {atom: factor & full for atom, factor in factors.items() if factor & full}
        return _Sum(offset & full, factors) if len(factors) <= _MOST_ATOMS else _Sum(0, {word: 1})


def _fields(word: Word) -> _Sum:
    """The word as a sum of its fields, so that a field is one atom at whatever width it is used."""
    if word.op is Op.OR and not (mask := word.args[1]).unknown:
        kept = mask.value ^ ones(word.width)
        if kept == ones(kept.bit_length()):
            return _Sum(mask.value, {word.args[0].bits(0, kept.bit_length()): 1})
    offset, factors, position = 0, dict[Word, int](), 0
    for part in word.args if word.op is Op.CONCAT else (word,):
        if part.unknown:
            factors[part] = factors.get(part, 0) + (1 << position)
        else:
            offset += part.value << position
        position += part.width
    return _Sum(offset, factors)


def _scales(word: Word) -> list[tuple[Word, int]]:
    """The word as a sum of multiples of other words, or nothing if it is not one."""
    if word.op in (Op.ADD, Op.SUB):
        return [(word.args[0], 1), (word.args[1], 1 if word.op is Op.ADD else -1)]
    if word.op is Op.EXTRACT and word.parameter == 0:
        return [(word.args[0], 1)]
    if word.op not in (Op.MUL, Op.SHL) or word.args[1].unknown:
        return []
    number = word.args[1].value
    return [(word.args[0], number if word.op is Op.MUL else 1 << min(number, word.width))]
