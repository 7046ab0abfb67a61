"""The operations on values that Python has no operator for. A truth value is 0 or 1."""

import numpy as np

from ctaudit.engines.power.wires import MASK, Lanes, Value, apply


def below(a: Value, b: Value) -> Value:
    if isinstance(a, int) and isinstance(b, int):
        return int(a < b)
    return apply(_below, a, b, ones=1)


def is_zero(a: Value) -> Value:
    return below(a, 1)


def select(condition: Value, chosen: Value, otherwise: Value) -> Value:
    if isinstance(condition, int):
        return chosen if condition else otherwise
    return apply(np.where, condition, chosen, otherwise)


def field(a: Value, lowest: int, width: int) -> Value:
    return a >> lowest & (1 << width) - 1


def signed_field(a: Value, lowest: int, width: int) -> Value:
    return shift_signed(a << 32 - lowest - width & MASK, 32 - width)


def shift_signed(a: Value, count: Value) -> Value:
    return a if count == 0 else apply(_shift_signed, a, count)


def rotate(a: Value, count: Value) -> Value:
    return (a >> (count & 31) | a << (32 - count & 31)) & MASK


def add_with_carry(a: Value, b: Value, carry: Value) -> tuple[Value, Value]:
    total = a + b + carry & MASK
    return total, carry_out(a, b, total)


def carry_out(a: Value, b: Value, total: Value) -> Value:
    return (a & b | (a | b) & (total ^ MASK)) >> 31


def high_product(a: Value, b: Value, is_signed: bool) -> Value:
    return apply(_signed_high_product if is_signed else _high_product, a, b)


def quotient(a: Value, b: Value, is_signed: bool) -> Value:
    """Rounded towards zero; and zero for a divisor of zero, as on the CPU."""
    return apply(_signed_quotient if is_signed else _quotient, a, b)


def leading_zeros(a: Value) -> Value:
    return apply(_leading_zeros, a, ones=63)


def swap_groups(a: Value, *widths: int) -> Value:
    """Exchanges neighbouring groups of bits, of each width in turn."""
    for width in widths:
        lower = MASK // ((1 << width) + 1)
        a = a >> width & lower | (a & lower) << width
    return a


def _below(a: Lanes, b: Lanes) -> Lanes:
    return (a < b).astype(np.uint32)


def _shift_signed(a: Lanes, count: Lanes) -> Lanes:
    return (a.view(np.int32) >> count.view(np.int32)).view(np.uint32)


def _high_product(a: Lanes, b: Lanes) -> Lanes:
    return (a.astype(np.uint64) * b >> 32).astype(np.uint32)


def _signed_high_product(a: Lanes, b: Lanes) -> Lanes:
    return (a.view(np.int32).astype(np.int64) * b.view(np.int32) >> 32).astype(np.uint32)


def _quotient(a: Lanes, b: Lanes) -> Lanes:
    return np.floor_divide(a, b, out=np.zeros(np.broadcast(a, b).shape, np.uint32), where=b != 0)


def _signed_quotient(a: Lanes, b: Lanes) -> Lanes:
    x, y = (each.view(np.int32).astype(np.int64) for each in (a, b))
    result: Lanes = (abs(x) // np.maximum(abs(y), 1) * np.sign(x) * np.sign(y)).astype(np.uint32)
    return result


def _leading_zeros(a: Lanes) -> Lanes:
    result: Lanes = (32 - np.frexp(a.astype(np.float64))[1]).astype(np.uint32)
    return result
