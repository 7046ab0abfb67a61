"""The field of AES, GF(2)[x] / (x^8 + x^4 + x^3 + x + 1), on every byte of a word."""

import functools
import operator

from ctaudit.ir.words import Word, concat, constant, select

_MODULUS = 0x11B


def _inverses() -> list[int]:
    powers = [1]
    while len(powers) < 255:  # Of the generator 3.
        last = powers[-1]
        powers.append(last ^ last << 1 ^ (_MODULUS if last & 0x80 else 0))
    return [0, *(powers[-powers.index(element)] for element in range(1, 256))]


# Zero stands for its own inverse.
INVERSES = _inverses()


def invert(word: Word) -> Word:
    table = [constant(entry, 8) for entry in INVERSES]
    return concat(select(byte, table) for byte in word.lanes(8))


def multiply(a: Word, b: Word) -> Word:
    def product(x: Word, y: Word) -> Word:
        wide = x.zext(16).clmul(y.zext(16))
        for _ in range(2):  # The degree falls from 14 to 10, and then below 8.
            wide = wide & 0xFF ^ (wide >> 8).clmul(constant(_MODULUS & 0xFF, 16))
        return wide.bits(0, 8)

    return concat(map(product, a.lanes(8), b.lanes(8)))


def affine(word: Word, rows: list[Word], offset: Word) -> Word:
    """Bit i of each result is bit i of the offset, plus the inner product of row i and the byte."""
    columns = [concat(row.bit(n) for row in rows) for n in range(8)]

    def image(byte: Word) -> Word:
        summands = (byte.bit(n).sext(8) & column for n, column in enumerate(columns))
        return functools.reduce(operator.xor, summands, offset)

    return concat(map(image, word.lanes(8)))
