"""The differential, linear and algebraic properties of an S-box."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from char2.sbox.table import SBox

Counts = NDArray[np.int32]


def difference_table(sbox: SBox) -> Counts:
    """Entry [a, b] counts the x with S(x) ^ S(x ^ a) = b."""
    values, inputs = np.array(sbox.values), np.arange(len(sbox.values))
    rows = [
        np.bincount(values ^ values[inputs ^ a], minlength=1 << sbox.output_bits) for a in inputs
    ]
    return np.array(rows, np.int32)


def linear_table(sbox: SBox) -> Counts:
    """Entry [a, b] counts the x with a.x = b.S(x), less half of all x."""
    walsh = 1 - 2 * _components(sbox)
    for bit in range(sbox.input_bits):
        low, high = _halves(walsh, bit)
        low[:], high[:] = low + high, low - high
    return walsh // 2


def spectrum(entries: Counts) -> dict[int, int]:
    """How often each absolute value occurs."""
    counts = np.bincount(np.abs(entries).ravel())
    return {value: int(count) for value, count in enumerate(counts) if count}


@dataclass(frozen=True)
class Degrees:
    """Algebraic degrees. A component is the XOR of some output bits; a constant has degree 0."""

    output_bits: list[int]
    components: dict[int, int]


def degrees(sbox: SBox) -> Degrees:
    normal_form = _components(sbox)
    for bit in range(sbox.input_bits):
        low, high = _halves(normal_form, bit)
        high ^= low
    monomial_degrees = np.bitwise_count(np.arange(len(sbox.values)))
    by_mask = (normal_form * monomial_degrees[:, None]).max(axis=0)
    return Degrees(
        [int(by_mask[1 << bit]) for bit in range(sbox.output_bits)], spectrum(by_mask[1:])
    )


def _components(sbox: SBox) -> Counts:
    """Entry [x, b] is the parity of b & S(x)."""
    masks = np.arange(1 << sbox.output_bits, dtype=np.int32)
    masked = np.array(sbox.values, np.int32)[:, None] & masks
    return np.array(np.bitwise_count(masked) & 1, np.int32)


def _halves(table: Counts, bit: int) -> tuple[Counts, Counts]:
    """Views of the rows whose index has the bit clear, and of their partners that have it set."""
    pairs = table.reshape(-1, 2, 1 << bit, table.shape[1])
    return pairs[:, 0], pairs[:, 1]
