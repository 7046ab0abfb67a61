"""Sums, products, quotients and square roots, each rounded once."""

import functools
import operator
from collections.abc import Iterable, Sequence

from ctaudit.ir.words import Word, concat, constant, ite
from ctaudit.isa.floats.numbers import (
    FORMATS,
    NO_FLAGS,
    Flag,
    Mode,
    Operand,
    Real,
    Result,
    Rounding,
    normalised,
    pack,
    sticky_shift,
    unpack,
)

_NEVER = constant(0, 1)


def add(mode: Mode, a: Word, b: Word, subtracts: bool = False) -> Result:
    x, y = unpack(a, mode), unpack(b, mode)
    addend = _negated(y.real, subtracts)
    clashes = x.is_infinite & y.is_infinite & (x.real.sign ^ addend.sign)
    total = _sum(x.real, addend, mode)
    infinity = x.is_infinite | y.is_infinite, ite(x.is_infinite, x.real.sign, addend.sign)
    return _finished(mode, [x, y], total, infinity, clashes)


def multiply(mode: Mode, a: Word, b: Word) -> Result:
    x, y = unpack(a, mode), unpack(b, mode)
    product, is_infinite = _product(x.real, y.real), x.is_infinite | y.is_infinite
    is_invalid = is_infinite & (x.is_zero | y.is_zero)
    return _finished(mode, [x, y], product, (is_infinite, product.sign), is_invalid)


def multiply_add(mode: Mode, a: Word, b: Word, c: Word, negates: bool, subtracts: bool) -> Result:
    """a * b + c, with the product negated or c subtracted as asked."""
    x, y, z = (unpack(each, mode) for each in (a, b, c))
    product, addend = _negated(_product(x.real, y.real), negates), _negated(z.real, subtracts)
    addend = addend._replace(significand=addend.significand.zext(128) << 64)
    is_infinite = x.is_infinite | y.is_infinite
    clashes = z.is_infinite & (product.sign ^ addend.sign)
    is_invalid = is_infinite & (x.is_zero | y.is_zero | clashes)
    infinity = is_infinite | z.is_infinite, ite(is_infinite, product.sign, addend.sign)
    return _finished(mode, [x, y, z], _sum(product, addend, mode), infinity, is_invalid)


def divide(mode: Mode, a: Word, b: Word) -> Result:
    x, y = unpack(a, mode), unpack(b, mode)
    sign = x.real.sign ^ y.real.sign
    dividend, divisor = x.real.significand.zext(128) << 63, y.real.significand.zext(128)
    digits = (dividend // divisor).bits(0, 64) | (~(dividend % divisor).eq(0)).zext(64)
    digits &= ~y.is_infinite.sext(64)
    quotient = normalised(sign, x.real.exponent - y.real.exponent, digits)
    is_invalid = x.is_zero & y.is_zero | x.is_infinite & y.is_infinite
    result = _finished(mode, [x, y], quotient, (x.is_infinite | y.is_zero, sign), is_invalid)
    is_pole = y.is_zero & ~(x.is_zero | x.is_infinite | x.is_nan)
    return result.unless(is_pole, result.value, NO_FLAGS | Flag.DIVISION_BY_ZERO)


def square_root(mode: Mode, a: Word) -> Result:
    """Digit by digit, as on paper."""
    x, count = unpack(a, mode), FORMATS[a.width].fraction + 2
    sign, exponent, significand = x.real
    radicand = ite(exponent.bit(0), significand, significand >> 1)
    root = remainder = constant(0, 64)
    for step in range(count):
        remainder = remainder << 2 | radicand << 2 * step >> 62
        trial = root << 2 | 1
        fits = ~remainder.less(trial)
        remainder, root = ite(fits, remainder - trial, remainder), root << 1 | fits.zext(64)
    real = Real(sign, exponent.sar(1), root << 64 - count | (~remainder.eq(0)).zext(64))
    return _finished(mode, [x], real, (x.is_infinite, _NEVER), sign & ~x.is_zero)


def _negated(real: Real, negates: bool) -> Real:
    return real._replace(sign=~real.sign) if negates else real


def _product(x: Real, y: Real) -> Real:
    exact = x.significand.zext(128) * y.significand.zext(128)
    return normalised(x.sign ^ y.sign, x.exponent + y.exponent + 1, exact)


def _sum(x: Real, y: Real, mode: Mode) -> Real:
    is_level = x.exponent.eq(y.exponent)
    swaps = ite(is_level, x.significand.less(y.significand), x.exponent.less_signed(y.exponent))
    greater = Real(*(ite(swaps, b, a) for a, b in zip(x, y, strict=True)))
    lesser = Real(*(ite(swaps, a, b) for a, b in zip(x, y, strict=True)))
    # One more place leaves room for a carry.
    first = greater.significand >> 1
    second = sticky_shift(lesser.significand, greater.exponent - lesser.exponent + 1)
    are_opposed = x.sign ^ y.sign
    total = ite(are_opposed, first - second, first + second)
    sign = ite(are_opposed & total.eq(0), mode.rounding.eq(Rounding.DOWN), greater.sign)
    return normalised(sign, greater.exponent + 1, total)


def _finished(
    mode: Mode,
    operands: Sequence[Operand],
    finite: Real,
    infinity: tuple[Word, Word],
    is_invalid: Word,
) -> Result:
    """`infinity` says whether the exact result is infinite, and its sign then."""
    form, (is_infinite, sign) = FORMATS[operands[0].bits.width], infinity
    value, flags = pack(finite, form, mode).unless(is_infinite, form.signed(sign, form.infinity))
    flags |= Flag.SUBNORMAL_OPERAND.when(_any(each.is_subnormal for each in operands))
    default_nan = concat([constant(form.infinity | form.quiet_bit, form.width - 1), ~_NEVER])
    result = Result(value, flags).unless(is_invalid, default_nan, NO_FLAGS | Flag.INVALID)
    # The first NaN among the operands is passed on.
    signals = Flag.INVALID.when(_any(each.is_signalling for each in operands))
    for each in reversed(operands):
        result = result.unless(each.is_nan, each.bits | form.quiet_bit, signals)
    return result


def _any(conditions: Iterable[Word]) -> Word:
    return functools.reduce(operator.or_, conditions)
