"""Bit vectors that stand for all the values that a computation can give.

Every word carries facts (facts.py). A word made only from constants and variables is also a term,
which records how it was made, and which a solver can reason about. A word made from an opaque one
is opaque too: it keeps only its facts, and so costs no memory. Equal words are one object.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from ctaudit.logic import facts
from ctaudit.logic.primitives import Op, compute, ones

_COMMUTATIVE = frozenset((Op.AND, Op.OR, Op.XOR, Op.ADD, Op.MUL, Op.CLMUL, Op.EQ))
_MAX_LEAVES = 1 << 18
_terms: dict[Hashable, Word] = {}
# Constants and opaque words. Nothing relies on their identity, so this may be emptied at any time.
_leaves: dict[Hashable, Word] = {}


class Word:
    __slots__ = ("args", "high", "low", "op", "parameter", "secret", "unknown", "value", "width")

    def __init__(
        self,
        op: Op,
        width: int,
        known: facts.Facts,
        args: tuple[Word, ...] = (),
        parameter: Any = 0,
    ) -> None:
        self.op = op
        self.width = width
        self.value, self.unknown, self.secret, self.low, self.high = known
        self.args = args
        self.parameter = parameter

    def __repr__(self) -> str:
        return f"<{self.op}:{self.width} {self.low:#x}..{self.high:#x} secret={self.secret:#x}>"

    def __bool__(self) -> bool:
        raise TypeError("a word has no single truth value")

    def _with(self, op: Op, other: Word | int, width: int = 0) -> Word:
        if isinstance(other, int):
            other = constant(other, self.width)
        assert other.width == self.width
        return apply(op, width or self.width, (self, other))

    def __and__(self, other: Word | int) -> Word:
        return self._with(Op.AND, other)

    def __or__(self, other: Word | int) -> Word:
        return self._with(Op.OR, other)

    def __xor__(self, other: Word | int) -> Word:
        return self._with(Op.XOR, other)

    def __add__(self, other: Word | int) -> Word:
        return self._with(Op.ADD, other)

    def __sub__(self, other: Word | int) -> Word:
        return self._with(Op.SUB, other)

    def __mul__(self, other: Word | int) -> Word:
        return self._with(Op.MUL, other)

    def __floordiv__(self, other: Word | int) -> Word:
        return self._with(Op.DIV, other)

    def __mod__(self, other: Word | int) -> Word:
        return self._with(Op.REM, other)

    def __invert__(self) -> Word:
        return self ^ -1

    def __neg__(self) -> Word:
        return constant(0, self.width) - self

    def __lshift__(self, amount: Word | int) -> Word:
        return self._with(Op.SHL, self._amount(amount))

    def __rshift__(self, amount: Word | int) -> Word:
        return self._with(Op.SHR, self._amount(amount))

    def sar(self, amount: Word | int) -> Word:
        return self._with(Op.SAR, self._amount(amount))

    def _amount(self, amount: Word | int) -> Word | int:
        if isinstance(amount, int):
            return min(amount, self.width)
        if amount.width <= self.width:
            return amount.zext(self.width)
        limit = constant(self.width, self.width)
        return ite(amount.less(self.width), amount.bits(0, self.width), limit)

    def clmul(self, other: Word) -> Word:
        return self._with(Op.CLMUL, other)

    def eq(self, other: Word | int) -> Word:
        return self._with(Op.EQ, other, 1)

    def less(self, other: Word | int) -> Word:
        return self._with(Op.LESS, other, 1)

    def less_signed(self, other: Word) -> Word:
        sign = 1 << self.width - 1
        return (self ^ sign).less(other ^ sign)

    def bits(self, low: int, width: int) -> Word:
        assert low >= 0 and low + width <= self.width
        return apply(Op.EXTRACT, width, (self,), low)

    def bit(self, position: int) -> Word:
        """A negative position counts from the top."""
        return self.bits(position % self.width, 1)

    def lanes(self, width: int) -> list[Word]:
        return [self.bits(low, width) for low in range(0, self.width, width)]

    def zext(self, width: int) -> Word:
        return concat([self, constant(0, width - self.width)]) if width != self.width else self

    def sext(self, width: int) -> Word:
        return apply(Op.SIGN_EXTEND, width, (self,)) if width != self.width else self

    def replaced(self, low: int, part: Word) -> Word:
        """This word with `part` written over its bits from `low` up."""
        end = low + part.width
        below = [self.bits(0, low)] if low else []
        above = [self.bits(end, self.width - end)] if end < self.width else []
        return concat([*below, part, *above])


def constant(value: int, width: int) -> Word:
    value &= (1 << width) - 1
    found = _leaves.get((width, value))
    if found is None:
        return _leaf((width, value), Op.CONSTANT, width, (value, 0, 0, value, value))
    return found


def opaque(width: int, secret: bool) -> Word:
    return _opaque(width, _nothing_known(width, secret))


def variable(name: Hashable, width: int, secret: bool) -> Word:
    return _variable(name, width, _nothing_known(width, secret))


def public_stand_in(word: Word, name: Hashable | None) -> Word:
    """A new public word that may have any value that `word` may. Without a name it is opaque."""
    known = word.value, word.unknown, 0, word.low, word.high
    return _opaque(word.width, known) if name is None else _variable(name, word.width, known)


def deferred(function: Callable[..., Word], width: int, args: Sequence[Word]) -> Word:
    """function(*args), left as one node: compiled code then remembers its results as a whole."""
    if not any(arg.unknown for arg in args):
        return function(*args)
    key = Op.DEFERRED, width, function, *args
    if key not in _terms:
        _terms[key] = Word(Op.DEFERRED, width, _nothing_known(width, True), tuple(args), function)
    return _terms[key]


def concat(parts: Iterable[Word]) -> Word:
    """Least significant part first."""
    joined: list[Word] = []
    for whole in parts:
        for part in whole.args if whole.op is Op.CONCAT else (whole,):
            if joined and (both := _adjoined(joined[-1], part)) is not None:
                joined[-1] = both
            else:
                joined.append(part)
    if len(joined) == 1:
        return joined[0]
    return _make(Op.CONCAT, sum(part.width for part in joined), tuple(joined), 0)


def select(index: Word, entries: Sequence[Word]) -> Word:
    return apply(Op.SELECT, entries[0].width, (index, *entries))


def ite(condition: Word, then: Word, otherwise: Word) -> Word:
    return select(condition, (otherwise, then))


def all_of(conditions: Iterable[Word]) -> Word:
    result = constant(1, 1)
    for condition in conditions:
        result &= condition
    return result


def apply(op: Op, width: int, args: tuple[Word, ...], lowest_bit: int = 0) -> Word:
    if op is Op.CONCAT:
        return concat(args)
    if op in _COMMUTATIVE and not args[0].unknown:
        args = args[1], args[0]
    simpler = _simplify(op, width, args, lowest_bit)
    return _make(op, width, args, lowest_bit) if simpler is None else simpler


def term_count() -> int:
    return len(_terms)


def forget_terms() -> None:
    """Frees the terms of one exploration before the next."""
    _terms.clear()


def in_order(roots: Iterable[Word], is_done: Callable[[Word], bool]) -> Iterator[Word]:
    """Each word under the roots after its operands. The caller makes each one done."""
    pending = list(roots)
    while pending:
        word = pending[-1]
        if is_done(word):
            pending.pop()
        elif waiting := [arg for arg in word.args if not is_done(arg)]:
            pending += waiting
        else:
            yield pending.pop()


def _nothing_known(width: int, secret: bool) -> facts.Facts:
    full = ones(width)
    return 0, full, full if secret else 0, 0, full


def _leaf(key: Hashable, op: Op, width: int, known: facts.Facts) -> Word:
    if len(_leaves) > _MAX_LEAVES:
        _leaves.clear()
    word = _leaves[key] = Word(op, width, known)
    return word


def _opaque(width: int, known: facts.Facts) -> Word:
    found = _leaves.get((width, known))
    return _leaf((width, known), Op.OPAQUE, width, known) if found is None else found


def _variable(name: Hashable, width: int, known: facts.Facts) -> Word:
    key = Op.VARIABLE, width, name, known
    if key not in _terms:
        _terms[key] = Word(Op.VARIABLE, width, known, (), name)
    return _terms[key]


def _make(op: Op, width: int, args: tuple[Word, ...], lowest_bit: int) -> Word:
    is_term, is_constant = True, True
    for arg in args:
        if arg.unknown:
            is_constant = False
            if arg.op is Op.OPAQUE:
                is_term = False
    if is_constant:
        values, widths = [arg.value for arg in args], [arg.width for arg in args]
        return constant(compute(op, width, values, widths, lowest_bit), width)
    key = op, width, lowest_bit, *args
    if is_term and (found := _terms.get(key)) is not None:
        return found
    known = facts.derive(op, width, args, lowest_bit)
    if not known[1]:
        return constant(known[0], width)
    if not is_term:
        return _opaque(width, known)
    word = _terms[key] = Word(op, width, known, args, lowest_bit)
    return word


def _same(a: Word, b: Word) -> bool:
    return a is b and a.op is not Op.OPAQUE


def _adjoined(low: Word, high: Word) -> Word | None:
    if not low.unknown and not high.unknown:
        return constant(high.value << low.width | low.value, low.width + high.width)
    if (
        low.op is high.op is Op.EXTRACT
        and low.args[0] is high.args[0]
        and low.parameter + low.width == high.parameter
    ):
        return low.args[0].bits(low.parameter, low.width + high.width)
    return None


def _simplify(op: Op, width: int, args: tuple[Word, ...], lowest_bit: int) -> Word | None:
    a = args[0]
    if op is Op.EXTRACT:
        return _simplify_extract(a, lowest_bit, width)
    if op is Op.SELECT:
        return _simplify_select(a, args[1:])
    if op is Op.SIGN_EXTEND:
        return a.zext(width) if a.high < 1 << a.width - 1 else None
    b = args[1]
    if not b.unknown:
        return _simplify_with_constant(op, a, b.value)
    if _same(a, b):
        if op in (Op.XOR, Op.SUB, Op.LESS, Op.EQ):
            return constant(int(op is Op.EQ), width)
        return a if op in (Op.AND, Op.OR) else a << 1 if op is Op.ADD else None
    if op is Op.XOR:
        return _cancelled(Op.XOR, a, b, both_ways=True)
    return _cancelled(Op.ADD, a, b, both_ways=False) if op is Op.SUB else None


def _cancelled(inner: Op, a: Word, b: Word, both_ways: bool) -> Word | None:
    """x, from (x ^ y) ^ y or (x + y) - y."""
    for outer, operand in ((a, b), (b, a))[: 1 + both_ways]:
        if outer.op is inner and any(arg is operand for arg in outer.args):
            return outer.args[outer.args[0] is operand]
    return None


def _simplify_with_constant(op: Op, a: Word, b: int) -> Word | None:
    if b == 0 and op in (Op.OR, Op.XOR, Op.ADD, Op.SUB, Op.SHL, Op.SHR, Op.SAR):
        return a
    if op is Op.AND and not (a.value | a.unknown) & ~b:
        return a
    if not a.unknown:
        return None
    if op is Op.SUB:
        return a + -b
    if op is a.op and op in (Op.ADD, Op.XOR) and not a.args[1].unknown:
        inner = a.args[1].value
        return a.args[0] + (inner + b) if op is Op.ADD else a.args[0] ^ (inner ^ b)
    if op is Op.EQ and a.width == 1:
        return a if b else ~a
    return None


def _simplify_extract(a: Word, low: int, width: int) -> Word | None:
    if width == a.width:
        return a
    if a.op is Op.EXTRACT:
        return a.args[0].bits(a.parameter + low, width)
    if a.op is Op.SIGN_EXTEND and low + width <= a.args[0].width:
        return a.args[0].bits(low, width)
    if a.op is not Op.CONCAT:
        return None
    pieces, start = [], 0
    for part in a.args:
        first, last = max(low, start), min(low + width, start + part.width)
        if first < last:
            pieces.append(part.bits(first - start, last - first))
        start += part.width
    return concat(pieces)


def _simplify_select(index: Word, entries: Sequence[Word]) -> Word | None:
    if not index.unknown:
        return entries[min(index.value, len(entries) - 1)]
    return entries[0] if all(_same(entry, entries[0]) for entry in entries) else None
