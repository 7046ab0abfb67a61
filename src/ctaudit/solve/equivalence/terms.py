"""Terms that are built as they are written: not simplified, and not kept in the table of terms."""

import functools
from collections.abc import Sequence

from ctaudit.ir.abstract import anything
from ctaudit.ir.primitives import Op
from ctaudit.ir.words import Word, constant

Pair = tuple[Word, Word]


def all_words(roots: Sequence[Word]) -> list[Word]:
    """Each after its operands."""
    # Unlike words.in_order, this looks at each operand once, and tables have thousands.
    words: dict[Word, None] = {}
    path: list[Word] = []
    unseen = [iter(roots)]
    while unseen:
        for word in unseen[-1]:
            if word not in words:
                path.append(word)
                unseen.append(iter(word.args))
                break
        else:
            unseen.pop()
            if path:
                words[path.pop()] = None
    return list(words)


def raw(op: Op, width: int, *args: Word, parameter: int = 0) -> Word:
    return Word(op, width, anything(width, False), args, parameter)


def negated(bit: Word) -> Word:
    return raw(Op.XOR, 1, bit, constant(1, 1))


def some_pair_differs(pairs: Sequence[Pair]) -> Word:
    equalities = (raw(Op.EQ, 1, a, b) for a, b in pairs)
    return negated(functools.reduce(functools.partial(raw, Op.AND, 1), equalities))


def range_conditions(variables: Sequence[Word]) -> list[Word]:
    """A circuit knows the fixed bits of a variable, but not its range."""
    conditions = []
    for word in variables:
        if word.low > word.value:
            conditions.append(negated(raw(Op.LESS, 1, word, constant(word.low, word.width))))
        if word.high < word.value | word.unknown:
            conditions.append(negated(raw(Op.LESS, 1, constant(word.high, word.width), word)))
    return conditions
