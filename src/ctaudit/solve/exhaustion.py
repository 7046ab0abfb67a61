"""Answers questions about tables and products on few input bits by trying every input at once.

A solver needs seconds for a table of some thousand entries, and bounding an address asks it dozens
of such questions. A modular reduction it may never see through.
"""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from ctaudit.ir.primitives import Op, ones
from ctaudit.ir.words import Word, in_order

Column = NDArray[np.uint64]
"""A word's value for each input."""

_MOST_BITS = 18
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
    Op.DIV: lambda a, b: np.where(b > 0, a // np.maximum(b, 1), ~np.uint64(0)),
    Op.REM: lambda a, b: np.where(b > 0, a % np.maximum(b, 1), a),
    Op.EQ: np.equal,
    Op.LESS: np.less,
}
_SUPPORTED = {*_BINARY, Op.SAR, Op.VARIABLE, Op.SELECT, Op.EXTRACT, Op.CONCAT, Op.SIGN_EXTEND}


class Exhaustion:
    """It keeps the columns of its last question, as the next mostly shares them."""

    def __init__(self) -> None:
        self._variables: dict[Word, int] = {}
        self._columns: dict[Word, Column] = {}

    def solutions(
        self, conditions: Sequence[Word], differing: Word | None = None
    ) -> list[dict[Hashable, int]] | None:
        """One assignment that makes every condition 1, if there is any. None if it cannot tell.

        Given `differing`, it is two that agree on all that is public, and differ in that word.
        """
        roots = [*conditions] if differing is None else [*conditions, differing]
        variables = _few_variables(roots)
        if variables is None:
            return None
        if variables != self._variables or len(self._columns) > _MOST_TERMS:
            self._variables, self._columns = variables, _every_input(variables)
        columns = self._columns
        for word in in_order(roots, lambda word: word in columns or not word.unknown):
            columns[word] = self._compute(word) & np.uint64(ones(word.width))
        holds = np.ones(1 << sum(bits.bit_count() for bits in variables.values()), dtype=bool)
        for condition in conditions:
            holds &= self._column(condition) == 1
        for word in variables:
            holds &= (word.low <= columns[word]) & (columns[word] <= word.high)
        rows = np.flatnonzero(holds)
        if differing is not None:
            secret_bits = sum((bits & word.secret).bit_count() for word, bits in variables.items())
            values = np.broadcast_to(self._column(differing), holds.shape)[rows]
            changes = (np.diff(rows >> secret_bits) == 0) & (values[1:] != values[:-1])
            rows = rows[np.argmax(changes) :] if changes.any() else rows[:0]
        return [
            {word.parameter: int(columns[word][row]) for word in variables}
            for row in rows[: 1 if differing is None else 2]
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
        if word.op is Op.SAR:
            signs = np.where(first >> np.uint64(word.width - 1), np.uint64(ones(word.width)), 0)
            return (
                _BINARY[Op.SHR](first ^ signs, self._column(word.args[1])).astype(np.uint64) ^ signs
            )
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


def _few_variables(roots: Sequence[Word]) -> dict[Word, int] | None:
    """The bits of each variable that matter, if they are few, and a solver would have it hard."""
    pending = [root for root in roots if root.unknown]
    seen, is_hard = set(pending), False
    variables = {root: root.unknown for root in pending if root.op is Op.VARIABLE}
    while pending:
        word = pending.pop()
        if word.op not in _SUPPORTED or word.width > 64 or len(seen) > _MOST_TERMS:
            return None
        is_hard |= word.op in (Op.MUL, Op.DIV, Op.REM) or len(word.args) > _LEAST_ENTRIES
        for arg in word.args:
            if arg.op is Op.VARIABLE:
                variables[arg] = variables.get(arg, 0) | _bits_used(word, arg)
            if arg.unknown and arg not in seen:
                seen.add(arg)
                pending.append(arg)
        if sum(bits.bit_count() for bits in variables.values()) > _MOST_BITS:
            return None
    return variables if is_hard else None


def _bits_used(user: Word, variable: Word) -> int:
    """Bounds tie a variable's bits together, and then each of them matters."""
    has_bounds = (variable.low, variable.high) != (
        variable.value,
        variable.value | variable.unknown,
    )
    is_part = user.op is Op.EXTRACT and not has_bounds
    return variable.unknown & (ones(user.width) << user.parameter if is_part else -1)


def _every_input(variables: dict[Word, int]) -> dict[Word, Column]:
    """The secret bits change fastest, so the rows of one public input lie together."""
    rows = np.arange(1 << sum(bits.bit_count() for bits in variables.values()), dtype=np.uint64)
    columns = {word: np.full_like(rows, word.value) for word in variables}
    for is_secret in (1, 0):
        for word, bits in variables.items():
            for bit in range(word.width):
                if bits >> bit & 1 and word.secret >> bit & 1 == is_secret:
                    columns[word] |= (rows & np.uint64(1)) << np.uint64(bit)
                    rows = rows >> np.uint64(1)
    return columns
