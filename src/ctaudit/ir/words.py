"""Bit vectors that stand for all the values that a computation can give.

Every word has an abstract value. A word made only from constants and variables is also a term,
which records how it was made, and which a solver can reason about. A word made from an opaque one
is opaque too: it keeps only its abstract value, and so costs no memory. Equal words are one object.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from ctaudit.ir.abstract import AbstractValue, abstract, anything, derive, unpacked
from ctaudit.ir.primitives import Op, compute, ones

# In Python 3.11, naming a member through its enumeration costs as much as a call.
_CONSTANT, _VARIABLE, _OPAQUE, _DEFERRED = Op.CONSTANT, Op.VARIABLE, Op.OPAQUE, Op.DEFERRED
_AND, _OR, _XOR, _ADD, _SUB = Op.AND, Op.OR, Op.XOR, Op.ADD, Op.SUB
_MUL, _CLMUL, _DIV, _REM = Op.MUL, Op.CLMUL, Op.DIV, Op.REM
_SHL, _SHR, _SAR, _EQ, _LESS = Op.SHL, Op.SHR, Op.SAR, Op.EQ, Op.LESS
_SELECT, _EXTRACT, _CONCAT, _SIGN_EXTEND = Op.SELECT, Op.EXTRACT, Op.CONCAT, Op.SIGN_EXTEND

_COMMUTATIVE = frozenset((_AND, _OR, _XOR, _ADD, _MUL, _CLMUL, _EQ))
_MAX_LEAVES = 1 << 18
_terms: dict[Hashable, Word] = {}
# Constants and opaque words. Nothing relies on their identity, so this may be emptied at any time.
_leaves: dict[Hashable, Word] = {}


class Word:
    __slots__ = (
        "args",
        "high",
        "low",
        "op",
        "packed",
        "parameter",
        "secret",
        "unknown",
        "value",
        "width",
    )

    def __init__(
        self,
        op: Op,
        width: int,
        known: AbstractValue,
        args: tuple[Word, ...] = (),
        parameter: Any = 0,
    ) -> None:
        self.op = op
        self.width = width
        self.value, self.unknown, self.secret, self.low, self.high, self.packed = known
        self.args = args
        self.parameter = parameter

    def __repr__(self) -> str:
        return f"<{self.op}:{self.width} {self.low:#x}..{self.high:#x} secret={self.secret:#x}>"

    def __bool__(self) -> bool:
        raise TypeError("a word has no single truth value")

    def is_term(self) -> bool:
        """Whether it depends on the input, in a way that is known."""
        return self.op is not _OPAQUE and self.op is not _CONSTANT

    def _with(self, op: Op, other: Word | int, width: int = 0) -> Word:
        if isinstance(other, int):
            other = constant(other, self.width)
        assert other.width == self.width
        return apply(op, width or self.width, (self, other))

    def __and__(self, other: Word | int) -> Word:
        return self._with(_AND, other)

    def __or__(self, other: Word | int) -> Word:
        return self._with(_OR, other)

    def __xor__(self, other: Word | int) -> Word:
        return self._with(_XOR, other)

    def __add__(self, other: Word | int) -> Word:
        return self._with(_ADD, other)

    def __sub__(self, other: Word | int) -> Word:
        return self._with(_SUB, other)

    def __mul__(self, other: Word | int) -> Word:
        return self._with(_MUL, other)

    def __floordiv__(self, other: Word | int) -> Word:
        return self._with(_DIV, other)

    def __mod__(self, other: Word | int) -> Word:
        return self._with(_REM, other)

    def __invert__(self) -> Word:
        return self ^ -1

    def __neg__(self) -> Word:
        return constant(0, self.width) - self

    def __lshift__(self, amount: Word | int) -> Word:
        return self._with(_SHL, self._amount(amount))

    def __rshift__(self, amount: Word | int) -> Word:
        return self._with(_SHR, self._amount(amount))

    def sar(self, amount: Word | int) -> Word:
        return self._with(_SAR, self._amount(amount))

    def _amount(self, amount: Word | int) -> Word | int:
        if isinstance(amount, int):
            return min(amount, self.width)
        if amount.width <= self.width:
            return amount.zext(self.width)
        limit = constant(self.width, self.width)
        return ite(amount.less(self.width), amount.bits(0, self.width), limit)

    def clmul(self, other: Word) -> Word:
        return self._with(_CLMUL, other)

    def eq(self, other: Word | int) -> Word:
        return self._with(_EQ, other, 1)

    def less(self, other: Word | int) -> Word:
        return self._with(_LESS, other, 1)

    def less_signed(self, other: Word) -> Word:
        sign = 1 << self.width - 1
        return (self ^ sign).less(other ^ sign)

    def bits(self, low: int, width: int) -> Word:
        assert low >= 0 and low + width <= self.width
        if not self.unknown:
            return constant(self.value >> low, width)
        simpler = _simplify_extract(self, low, width)
        return _make(_EXTRACT, width, (self,), low) if simpler is None else simpler

    def bit(self, position: int) -> Word:
        """A negative position counts from the top."""
        return self.bits(position % self.width, 1)

    def lanes(self, width: int) -> list[Word]:
        if self.op is _CONCAT and not any(part.width % width for part in self.args):
            return [
                lane
                for part in self.args
                for lane in ((part,) if part.width == width else part.lanes(width))
            ]
        return [self.bits(low, width) for low in range(0, self.width, width)]

    def zext(self, width: int) -> Word:
        return concat([self, constant(0, width - self.width)]) if width != self.width else self

    def sext(self, width: int) -> Word:
        return apply(_SIGN_EXTEND, width, (self,)) if width != self.width else self

    def replaced(self, low: int, part: Word) -> Word:
        """This word with `part` written over its bits from `low` up."""
        end = low + part.width
        below = [self.bits(0, low)] if low else []
        above = [self.bits(end, self.width - end)] if end < self.width else []
        return concat([*below, part, *above])


Value = int | Word
"""A number if it is the same for every input, or else a word."""


def as_word(value: Value, width: int) -> Word:
    return constant(value, width) if isinstance(value, int) else value


def as_value(word: Word) -> Value:
    return word if word.unknown else word.value


def constant(value: int, width: int) -> Word:
    value &= (1 << width) - 1
    found = _leaves.get((width, value))
    if found is None:
        return _leaf((width, value), _CONSTANT, width, abstract(width, value, 0, 0, value, value))
    return found


def opaque(width: int, secret: bool) -> Word:
    return opaque_like(width, anything(width, secret))


def opaque_like(width: int, known: AbstractValue) -> Word:
    found = _leaves.get(known.packed)
    return _leaf(known.packed, _OPAQUE, width, known) if found is None else found


def variable(name: Hashable, width: int, secret: bool) -> Word:
    return named(name, width, anything(width, secret))


def between(name: Hashable, width: int, low: int, high: int) -> Word:
    """A secret variable with these bounds, or the one number that they leave."""
    unknown = ones((low ^ high).bit_length())
    known = abstract(width, low & ~unknown, unknown, unknown, low, high)
    return named(name, width, known) if unknown else constant(low, width)


def public_like(word: Word, name: Hashable | None) -> Word:
    """A new public word that may have any value that `word` may. Without a name it is opaque."""
    known = abstract(word.width, word.value, word.unknown, 0, word.low, word.high)
    return opaque_like(word.width, known) if name is None else named(name, word.width, known)


def variable_like(word: Word, name: Hashable) -> Word:
    return named(name, word.width, unpacked(word.packed))


def named(name: Hashable, width: int, known: AbstractValue) -> Word:
    """A variable that may have any of these values."""
    key = _VARIABLE, name, known.packed
    if key not in _terms:
        _terms[key] = Word(_VARIABLE, width, known, (), name)
    return _terms[key]


def any_word(width: int, value: int, unknown: int, secret: int, name: Hashable | None) -> Word:
    """A new word of which only these bits are known. Without a name it is opaque."""
    value &= ~unknown
    known = abstract(width, value, unknown, secret, value, value | unknown)
    return opaque_like(width, known) if name is None else named(name, width, known)


def deferred(function: Callable[..., Word], width: int, args: Sequence[Word]) -> Word:
    """function(*args), left as one node: it becomes a routine, which remembers its results."""
    if not any(arg.unknown for arg in args):
        return function(*args)
    key = _DEFERRED, width, function, *args
    if key not in _terms:
        _terms[key] = Word(_DEFERRED, width, anything(width, True), tuple(args), function)
    return _terms[key]


def concat(parts: Iterable[Word]) -> Word:
    """Least significant part first."""
    joined: list[Word] = []
    width = 0
    for whole in parts:
        width += whole.width
        for part in whole.args if whole.op is _CONCAT else (whole,):
            is_alike = joined and joined[-1].op is part.op
            if is_alike and (both := _adjoined(joined[-1], part)) is not None:
                joined[-1] = both
            else:
                joined.append(part)
    if len(joined) == 1:
        return joined[0]
    return _make(_CONCAT, width, tuple(joined), 0)


def select(index: Word, entries: Sequence[Word]) -> Word:
    simpler = _simplify_select(index, entries)
    return _make(_SELECT, entries[0].width, (index, *entries), 0) if simpler is None else simpler


def ite(condition: Word, then: Word, otherwise: Word) -> Word:
    return select(condition, (otherwise, then))


def all_of(conditions: Iterable[Word]) -> Word:
    result = constant(1, 1)
    for condition in conditions:
        result &= condition
    return result


def apply(op: Op, width: int, args: tuple[Word, ...], lowest_bit: int = 0) -> Word:
    if op is _CONCAT:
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


def _leaf(key: Hashable, op: Op, width: int, known: AbstractValue) -> Word:
    if len(_leaves) > _MAX_LEAVES:
        _leaves.clear()
    word = _leaves[key] = Word(op, width, known)
    return word


def _make(op: Op, width: int, args: tuple[Word, ...], lowest_bit: int) -> Word:
    key = op, width, lowest_bit, *args
    if (found := _terms.get(key)) is not None:
        return found
    is_term, is_constant = True, True
    for arg in args:
        if arg.unknown:
            is_constant = False
            if arg.op is _OPAQUE:
                is_term = False
    if is_constant:
        values, widths = [arg.value for arg in args], [arg.width for arg in args]
        return constant(compute(op, width, values, widths, lowest_bit), width)
    known = derive(op, width, [arg.packed for arg in args], lowest_bit)
    known = known or anything(width, any(arg.secret for arg in args))
    if not known.unknown:
        return constant(known.value, width)
    if not is_term:
        return opaque_like(width, known)
    word = _terms[key] = Word(op, width, known, args, lowest_bit)
    return word


def _same(a: Word, b: Word) -> bool:
    return a is b and a.op is not _OPAQUE


def _adjoined(low: Word, high: Word) -> Word | None:
    if not low.unknown and not high.unknown:
        return constant(high.value << low.width | low.value, low.width + high.width)
    if (
        low.op is high.op is _EXTRACT
        and low.args[0] is high.args[0]
        and low.parameter + low.width == high.parameter
    ):
        return low.args[0].bits(low.parameter, low.width + high.width)
    return None


def _simplify(op: Op, width: int, args: tuple[Word, ...], lowest_bit: int) -> Word | None:
    a = args[0]
    if op is _EXTRACT:
        return _simplify_extract(a, lowest_bit, width)
    if op is _SELECT:
        return _simplify_select(a, args[1:])
    if op is _SIGN_EXTEND:
        return a.zext(width) if a.high < 1 << a.width - 1 else None
    b = args[1]
    if not b.unknown:
        return _simplify_with_constant(op, a, b.value)
    if _same(a, b):
        if op in (_XOR, _SUB, _LESS, _EQ):
            return constant(int(op is _EQ), width)
        return a if op in (_AND, _OR) else a << 1 if op is _ADD else None
    if op is _XOR:
        return _cancelled(_XOR, a, b, both_ways=True)
    return _cancelled(_ADD, a, b, both_ways=False) if op is _SUB else None


def _cancelled(inner: Op, a: Word, b: Word, both_ways: bool) -> Word | None:
    """x, from (x ^ y) ^ y or (x + y) - y."""
    for outer, operand in ((a, b), (b, a))[: 1 + both_ways]:
        if outer.op is inner and operand in outer.args:
            return outer.args[outer.args[0] is operand]
    return None


def _simplify_with_constant(op: Op, a: Word, b: int) -> Word | None:
    if b == 0 and op in (_OR, _XOR, _ADD, _SUB, _SHL, _SHR, _SAR):
        return a
    if op is _AND and not (a.value | a.unknown) & ~b:
        return a
    if not a.unknown:
        return None
    if op is _SUB:
        return a + -b
    if op is a.op and op in (_ADD, _XOR) and not a.args[1].unknown:
        inner = a.args[1].value
        return a.args[0] + (inner + b) if op is _ADD else a.args[0] ^ (inner ^ b)
    if op is _EQ and a.width == 1:
        return a if b else ~a
    return None


def _simplify_extract(a: Word, low: int, width: int) -> Word | None:
    if width == a.width:
        return a
    if a.op is _EXTRACT:
        return a.args[0].bits(a.parameter + low, width)
    if a.op is _SIGN_EXTEND and low + width <= a.args[0].width:
        return a.args[0].bits(low, width)
    if a.op is not _CONCAT:
        return None
    pieces = []
    for part in a.args:
        if low >= part.width:
            low -= part.width
        elif low + width > part.width:
            pieces.append(part.bits(low, part.width - low))
            low, width = 0, low + width - part.width
        else:
            pieces.append(part.bits(low, width))
            break
    return pieces[0] if len(pieces) == 1 else concat(pieces)


def _simplify_select(index: Word, entries: Sequence[Word]) -> Word | None:
    if not index.unknown:
        return entries[min(index.value, len(entries) - 1)]
    first = entries[0]
    return first if _same(first, entries[-1]) and entries.count(first) == len(entries) else None
