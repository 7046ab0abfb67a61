"""Answers questions about table look-ups on few input bits by trying every input at once.

A solver needs seconds for a table of some thousand entries, and bounding an address asks it dozens
of such questions.
"""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from ctaudit.ir.primitives import Op, ones
from ctaudit.ir.words import Word, in_order

Column = NDArray[np.uint64]
"""A word's value for each input."""

_MOST_BITS = 16
_MOST_TERMS = 400
_LEAST_ENTRIES = 16
_BINARY: dict[Op, Callable[[Column, Column], NDArray[np.generic]]] = {
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.XOR: np.bitwise_xor,
    Op.ADD: np.add,
    Op.SUB: np.subtract,
    Op.MUL: np.multiply,
    Op.SHL: lambda a, b: np.where(b < 64, a << (b & 63), 0),
    Op.SHR: lambda a, b: np.where(b < 64, a >> (b & 63), 0),
    Op.EQ: np.equal,
    Op.LESS: np.less,
}
_SUPPORTED = {*_BINARY, Op.VARIABLE, Op.SELECT, Op.EXTRACT, Op.CONCAT, Op.SIGN_EXTEND}


class Exhaustion:
    """It keeps the columns of its last question, as the next mostly shares them."""

    def __init__(self) -> None:
        self._variables: set[Word] = set()
        self._columns: dict[Word, Column] = {}

    def solutions(self, conditions: Sequence[Word]) -> list[dict[Hashable, int]] | None:
        """At most one assignment that makes every condition 1, or None if it cannot tell."""
        variables = _few_variables(conditions)
        if variables is None:
            return None
        if set(variables) != self._variables or len(self._columns) > _MOST_TERMS:
            self._variables, self._columns = set(variables), _every_input(variables)
        columns = self._columns
        for word in in_order(conditions, lambda word: word in columns or not word.unknown):
            columns[word] = self._compute(word) & np.uint64(ones(word.width))
        holds = np.ones(len(columns[variables[0]]), dtype=bool)
        for condition in conditions:
            holds &= self._column(condition) == 1
        for word in variables:
            holds &= (word.low <= columns[word]) & (columns[word] <= word.high)
        return [
            {word.parameter: int(columns[word][row]) for word in variables}
            for row in np.flatnonzero(holds)[:1]
        ]

    def _column(self, word: Word) -> Column:
        return self._columns[word] if word.unknown else np.array([word.value], dtype=np.uint64)

    def _compute(self, word: Word) -> Column:
        first = self._column(word.args[0])
        if word.op is Op.EXTRACT:
            return first >> np.uint64(word.parameter)
        if word.op is Op.SIGN_EXTEND:
            sign = np.uint64(1 << word.args[0].width - 1)
            return (first ^ sign) - sign
        if word.op is Op.SELECT:
            entries = word.args[1:]
            index = np.minimum(first, np.uint64(len(entries) - 1))
            picked = np.array([entry.value for entry in entries], dtype=np.uint64)[index]
            for number, entry in enumerate(entries):
                if entry.unknown:
                    picked = np.where(index == number, self._columns[entry], picked)
            return picked
        if word.op is Op.CONCAT:
            joined, at = first, word.args[0].width
            for part in word.args[1:]:
                joined, at = joined | self._column(part) << np.uint64(at), at + part.width
            return joined
        return _BINARY[word.op](first, self._column(word.args[1])).astype(np.uint64)


def _few_variables(roots: Sequence[Word]) -> list[Word] | None:
    """The variables under the roots, if these are small enough, and hold a table."""
    pending = [root for root in roots if root.unknown]
    seen, variables, bits, has_table = set(pending), [], 0, False
    while pending:
        word = pending.pop()
        if word.op not in _SUPPORTED or word.width > 64 or len(seen) > _MOST_TERMS:
            return None
        if word.op is Op.VARIABLE and word not in variables:
            variables.append(word)
            bits += word.unknown.bit_count()
            if bits > _MOST_BITS:
                return None
        has_table |= word.op is Op.SELECT and len(word.args) > _LEAST_ENTRIES
        for arg in word.args:
            if arg.unknown and arg not in seen:
                seen.add(arg)
                pending.append(arg)
    return variables if has_table else None


def _every_input(variables: Sequence[Word]) -> dict[Word, Column]:
    rows = np.arange(1 << sum(word.unknown.bit_count() for word in variables), dtype=np.uint64)
    columns = {}
    for word in variables:
        columns[word] = np.full_like(rows, word.value)
        for bit in range(word.width):
            if word.unknown >> bit & 1:
                columns[word] |= (rows & np.uint64(1)) << np.uint64(bit)
                rows = rows >> np.uint64(1)
    return columns
