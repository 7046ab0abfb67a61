"""The few operations that all machine code is reduced to, and their meaning on numbers."""

from collections.abc import Callable, Sequence
from enum import StrEnum


class Op(StrEnum):
    CONSTANT = "constant"
    VARIABLE = "variable"
    # A value of which only the abstract value is kept. Two uses of one need not be equal.
    OPAQUE = "opaque"
    # A function that is expanded only when its operands are known. Found only in lifted code.
    DEFERRED = "deferred"

    AND = "and"
    OR = "or"
    XOR = "xor"
    ADD = "add"
    SUB = "sub"
    MUL = "mul"
    # The low half of the carry-less product.
    CLMUL = "clmul"
    # As in SMT-LIB, x / 0 is all ones and x % 0 is x.
    DIV = "div"
    REM = "rem"
    # The amount has the operand's width, and may exceed it.
    SHL = "shl"
    SHR = "shr"
    SAR = "sar"
    EQ = "eq"
    # Unsigned.
    LESS = "less"
    # (index, entry 0, entry 1, ...). An index past the end selects the last entry.
    SELECT = "select"
    # The parameter is the lowest bit.
    EXTRACT = "extract"
    # Least significant part first.
    CONCAT = "concat"
    SIGN_EXTEND = "sign_extend"


def ones(width: int) -> int:
    return (1 << width) - 1


def signed(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


def carryless_product(a: int, b: int) -> int:
    product = 0
    while b:
        lowest = b & -b
        product ^= a * lowest
        b ^= lowest
    return product


_BINARY: dict[Op, Callable[[int, int, int], int]] = {
    Op.AND: lambda a, b, _: a & b,
    Op.OR: lambda a, b, _: a | b,
    Op.XOR: lambda a, b, _: a ^ b,
    Op.ADD: lambda a, b, _: a + b,
    Op.SUB: lambda a, b, _: a - b,
    Op.MUL: lambda a, b, _: a * b,
    Op.CLMUL: lambda a, b, _: carryless_product(a, b),
    Op.DIV: lambda a, b, _: a // b if b else -1,
    Op.REM: lambda a, b, _: a % b if b else a,
    Op.SHL: lambda a, b, width: a << min(b, width),
    Op.SHR: lambda a, b, width: a >> min(b, width),
    Op.SAR: lambda a, b, width: signed(a, width) >> min(b, width),
    Op.EQ: lambda a, b, _: int(a == b),
    Op.LESS: lambda a, b, _: int(a < b),
}


def compute(op: Op, width: int, values: Sequence[int], widths: Sequence[int], low: int = 0) -> int:
    """The result, of `width` bits, for operands of these values and widths."""
    if op is Op.EXTRACT:
        result = values[0] >> low
    elif op is Op.CONCAT:
        result = 0
        for value, size in zip(reversed(values), reversed(widths), strict=True):
            result = result << size | value
    elif op is Op.SELECT:
        result = values[min(values[0] + 1, len(values) - 1)]
    elif op is Op.SIGN_EXTEND:
        result = signed(values[0], widths[0])
    else:
        result = _BINARY[op](values[0], values[1], width)
    return result & ((1 << width) - 1)
