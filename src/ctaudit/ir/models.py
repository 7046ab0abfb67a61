"""The value of a term for one choice of its variables."""

import itertools
import math
import random
from collections.abc import Hashable, Mapping

from ctaudit.ir.primitives import Op, compute
from ctaudit.ir.words import Word, in_order

_MAX_CHOICES = 64
_CHOICE_DEPTH = 10


class Model:
    """Variables that `fixed` leaves out are `default`, or random from the seed if that is None."""

    def __init__(
        self, fixed: Mapping[Hashable, int] | None = None, default: int | None = 0, seed: int = 0
    ) -> None:
        self.fixed = dict(fixed or {})
        self._default = default
        self._random = random.Random(seed)
        self._values: dict[Word, int] = {}

    def value(self, root: Word) -> int:
        values = self._values
        for word in in_order([root], values.__contains__):
            if word.op is Op.VARIABLE:
                if word.parameter not in self.fixed:
                    drawn = self._random.getrandbits(word.width)
                    bits = drawn if self._default is None else self._default
                    self.fixed[word.parameter] = min(
                        max(bits & word.unknown | word.value, word.low), word.high
                    )
                values[word] = self.fixed[word.parameter]
            elif word.op is Op.CONSTANT:
                values[word] = word.value
            else:
                values[word] = _compute(word, [values[arg] for arg in word.args])
        return values[root]


def choices(word: Word) -> set[int] | None:
    """A superset of the word's values, if its structure shows that they are few."""
    return _choices(word, _CHOICE_DEPTH, {})


def _choices(word: Word, depth: int, known: dict[Word, set[int] | None]) -> set[int] | None:
    if word in known:
        return known[word]
    found = None
    if word.high - word.low < 4:
        found = set(range(word.low, word.high + 1))
    elif word.args and depth and len(word.args) <= _MAX_CHOICES:
        parts = [_choices(arg, depth - 1, known) or set() for arg in word.args]
        if word.op is Op.SELECT and all(parts[1:]):
            found = set().union(*parts[1:])
        elif 0 < math.prod(map(len, parts)) <= _MAX_CHOICES:
            found = {_compute(word, list(values)) for values in itertools.product(*parts)}
    known[word] = found
    return found


def _compute(word: Word, values: list[int]) -> int:
    return compute(word.op, word.width, values, [arg.width for arg in word.args], word.parameter)
