"""What holds of a word for every input, and how each primitive carries that on.

This is the whole of the quick constant-time proof, so each rule must err only towards knowing
less. A bit that is not `secret` is a function of the public inputs alone.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Protocol

from ctaudit.ir.primitives import Op, ones, signed


class Known(Protocol):
    width: int
    # The bits that are always 1.
    value: int
    # The bits that may be either.
    unknown: int
    # The unknown bits that may depend on a secret.
    secret: int
    # Inclusive unsigned bounds.
    low: int
    high: int


Facts = tuple[int, int, int, int, int]
"""value, unknown, secret, low, high"""

# In Python 3.11, naming a member through its enumeration costs as much as a call.
_EXTRACT, _CONCAT, _SELECT = Op.EXTRACT, Op.CONCAT, Op.SELECT


def derive(op: Op, width: int, operands: Sequence[Known], lowest_bit: int) -> Facts:
    full = (1 << width) - 1
    if rule := _BINARY.get(op):
        value, unknown, secret, low, high = rule(operands[0], operands[1], full)
    elif op is _EXTRACT:
        value, unknown, secret, low, high = _extract(operands[0], full, lowest_bit)
    elif op is _CONCAT:
        value, unknown, secret, low, high = _concat(operands)
    elif op is _SELECT:
        value, unknown, secret, low, high = _select(operands[0], operands[1:])
    else:
        assert op is Op.SIGN_EXTEND
        value, unknown, secret, low, high = _sign_extend(operands[0], full)

    # The bits improve the bounds, and the bounds the bits. This runs for every term.
    unknown &= full
    if unknown == full and low <= 0 and high >= full:
        return 0, full, secret & full, 0, full
    value &= full & ~unknown
    if low < value:
        low = value
    if high > value | unknown:
        high = value | unknown
    settled = unknown & -(1 << (low ^ high).bit_length())
    unknown ^= settled
    return value | low & settled, unknown, secret & unknown, low, high


def _upward(bits: int) -> int:
    """Every bit from the lowest of these upward: as far as a carry can reach."""
    return bits | -bits


def _all_or_none(*operands: Known) -> int:
    return -1 if any(operand.secret for operand in operands) else 0


def _and(a: Known, b: Known, full: int) -> Facts:
    value, possible = a.value & b.value, (a.value | a.unknown) & (b.value | b.unknown)
    return value, possible ^ value, a.secret | b.secret, 0, min(a.high, b.high)


def _or(a: Known, b: Known, full: int) -> Facts:
    value = a.value | b.value
    return value, (a.unknown | b.unknown) & ~value, a.secret | b.secret, max(a.low, b.low), full


def _xor(a: Known, b: Known, full: int) -> Facts:
    return a.value ^ b.value, a.unknown | b.unknown, a.secret | b.secret, 0, full


def _wrapped(low: int, high: int, full: int) -> tuple[int, int]:
    """Bounds survive reduction only if both wrap equally often."""
    return (low & full, high & full) if low & ~full == high & ~full else (0, full)


def _add(a: Known, b: Known, full: int) -> Facts:
    # A carry is known where the least and the greatest sums agree on it.
    least = a.value + b.value
    unknown = (least + a.unknown + b.unknown) ^ least | a.unknown | b.unknown
    bounds = _wrapped(a.low + b.low, a.high + b.high, full)
    return least, unknown, _upward(a.secret | b.secret), *bounds


def _sub(a: Known, b: Known, full: int) -> Facts:
    base = a.value - b.value
    unknown = (base + a.unknown) ^ (base - b.unknown) | a.unknown | b.unknown
    bounds = _wrapped(a.low - b.high, a.high - b.low, full)
    return base, unknown, _upward(a.secret | b.secret), *bounds


def _product_reach(a: Known, b: Known, a_bits: int, b_bits: int) -> int:
    """The bits of a product that these bits of its factors can affect."""
    a_may, b_may = a.value | a.unknown, b.value | b.unknown
    return _upward(a_bits * (b_may & -b_may) | b_bits * (a_may & -a_may))


def _mul(a: Known, b: Known, full: int) -> Facts:
    unknown = _product_reach(a, b, a.unknown, b.unknown)
    secret = _product_reach(a, b, a.secret, b.secret)
    return a.value * b.value, unknown, secret, *_wrapped(a.low * b.low, a.high * b.high, full)


def _clmul(a: Known, b: Known, full: int) -> Facts:
    unknown = _product_reach(a, b, a.value | a.unknown, b.value | b.unknown)
    length = max(a.high.bit_length() + b.high.bit_length() - 1, 0)
    return 0, unknown & ones(length), _product_reach(a, b, a.secret, b.secret), 0, full


def _div(a: Known, b: Known, full: int) -> Facts:
    bounds = (a.low // b.high, a.high // b.low) if b.low else (0, full)
    return 0, full, _all_or_none(a, b), *bounds


def _rem(a: Known, b: Known, full: int) -> Facts:
    return 0, full, _all_or_none(a, b), 0, min(a.high, b.high - 1) if b.low else a.high


def _shl(a: Known, b: Known, full: int) -> Facts:
    least, most = min(b.low, a.width), min(b.high, a.width)
    bounds = _wrapped(a.low << least, a.high << most, full)
    if b.unknown:
        return 0, _upward(a.value | a.unknown) << least, _all_or_none(a, b), *bounds
    return a.value << least, a.unknown << least, a.secret << least, *bounds


def _shr(a: Known, b: Known, full: int) -> Facts:
    least, most = min(b.low, a.width), min(b.high, a.width)
    if b.unknown:
        return 0, full, _all_or_none(a, b), a.low >> most, a.high >> least
    return a.value >> least, a.unknown >> least, a.secret >> least, a.low >> most, a.high >> most


def _sar(a: Known, b: Known, full: int) -> Facts:
    if a.high <= full >> 1:
        return _shr(a, b, full)
    if b.unknown:
        return 0, full, _all_or_none(a, b), 0, full
    by, width = min(b.value, a.width), a.width
    value, unknown, secret = (signed(bits, width) >> by for bits in (a.value, a.unknown, a.secret))
    return value, unknown, secret, 0, full


def _eq(a: Known, b: Known, full: int) -> Facts:
    apart = (a.value ^ b.value) & ~(a.unknown | b.unknown) or a.high < b.low or b.high < a.low
    return 0, 0 if apart else 1, _all_or_none(a, b), 0, 1


def _less(a: Known, b: Known, full: int) -> Facts:
    return 0, 1, _all_or_none(a, b), int(a.high < b.low), int(a.low < b.high)


def _extract(a: Known, full: int, low: int) -> Facts:
    bounds = _wrapped(a.low >> low, a.high >> low, full)
    return a.value >> low, a.unknown >> low, a.secret >> low, *bounds


def _concat(parts: Sequence[Known]) -> Facts:
    value = unknown = secret = low = high = at = 0
    for part in parts:
        value |= part.value << at
        unknown |= part.unknown << at
        secret |= part.secret << at
        low |= part.low << at
        high |= part.high << at
        at += part.width
    return value, unknown, secret, low, high


def _sign_extend(a: Known, full: int) -> Facts:
    value, unknown, secret = (signed(bits, a.width) for bits in (a.value, a.unknown, a.secret))
    low, high = signed(a.low, a.width), signed(a.high, a.width)
    return (
        value,
        unknown,
        secret,
        *((low & full, high & full) if (low < 0) == (high < 0) else (0, full)),
    )


def _select(index: Known, entries: Sequence[Known]) -> Facts:
    last = len(entries) - 1
    reachable = tuple(entries[min(index.low, last) : index.high + 1])
    is_table = len(reachable) > 2 and not any(map(_UNKNOWN, reachable))
    value, unknown, secret, low, high = (_any_of_constants if is_table else _any_of)(reachable)
    return value, unknown, -1 if index.secret else secret, low, high


def _any_of(entries: tuple[Known, ...]) -> Facts:
    always, ever, secret, low, high = -1, 0, 0, entries[0].low, 0
    for entry in entries:
        always &= entry.value
        ever |= entry.value | entry.unknown
        secret |= entry.secret
        if entry.low < low:
            low = entry.low
        if entry.high > high:
            high = entry.high
    return always, ever ^ always, secret, low, high


_UNKNOWN = operator.attrgetter("unknown")
_any_of_constants: Callable[..., Facts] = functools.lru_cache(256)(_any_of)


_BINARY: dict[Op, Callable[[Known, Known, int], Facts]] = {
    Op.AND: _and,
    Op.OR: _or,
    Op.XOR: _xor,
    Op.ADD: _add,
    Op.SUB: _sub,
    Op.MUL: _mul,
    Op.CLMUL: _clmul,
    Op.DIV: _div,
    Op.REM: _rem,
    Op.SHL: _shl,
    Op.SHR: _shr,
    Op.SAR: _sar,
    Op.EQ: _eq,
    Op.LESS: _less,
}
