"""How two floating-point numbers are ordered."""

from typing import NamedTuple

from ctaudit.ir.words import Word, ite
from ctaudit.isa.floats.numbers import Flag, Mode, Result, unpack


class Comparison(NamedTuple):
    """Exactly one of the first four is 1."""

    less: Word
    equal: Word
    greater: Word
    unordered: Word
    flags: Word


def compare(mode: Mode, a: Word, b: Word, signals: bool) -> Comparison:
    """`signals` says whether a quiet NaN is invalid too."""
    x, y = unpack(a, mode), unpack(b, mode)
    first, second, unordered = _rank(x.bits), _rank(y.bits), x.is_nan | y.is_nan
    flags = Flag.INVALID.when(unordered if signals else x.is_signalling | y.is_signalling)
    flags |= Flag.SUBNORMAL_OPERAND.when((x.is_subnormal | y.is_subnormal) & ~unordered)
    relations = first.less_signed(second), first.eq(second), second.less_signed(first)
    less, equal, greater = (holds & ~unordered for holds in relations)
    return Comparison(less, equal, greater, unordered, flags)


def extreme(mode: Mode, a: Word, b: Word, greatest: bool) -> Result:
    """The lesser or the greater. If they are equal or unordered, it is the second."""
    order = compare(mode, a, b, signals=True)
    wins = order.greater if greatest else order.less
    return Result(ite(wins, unpack(a, mode).bits, unpack(b, mode).bits), order.flags)


def _rank(bits: Word) -> Word:
    """A signed integer in the same order, which is 0 for both zeros."""
    magnitude = bits.bits(0, bits.width - 1).zext(bits.width)
    return ite(bits.bit(-1), -magnitude, magnitude)
