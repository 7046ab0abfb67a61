"""Finds inputs that turn a condition too deep for the solver, such as the verdict on a tag.

Most inputs are held still, so that the hard computation folds to numbers. The solver then chooses
only the few that enter last. This can find a witness, and never shows that there is none.
"""

from collections.abc import Iterator, Sequence

from ctaudit.ir.models import Model
from ctaudit.ir.primitives import Op
from ctaudit.ir.words import Word, apply, constant, in_order
from ctaudit.solve.solver import Assignment
from ctaudit.symex.paths import Paths

# A variable has at most eight bytes, so these free a tag of up to 64 wherever it starts.
_FREE_VARIABLES = (3, 9)


def steered_pairs(
    word: Word, conditions: Sequence[Word], start: Model, paths: Paths
) -> Iterator[list[Assignment]]:
    """Pairs of runs that may differ in `word`. `start` meets the conditions."""
    usual = start.value(word)
    variables = _last_to_enter(word)
    for count in _FREE_VARIABLES:
        free = variables[:count]
        held, *held_conditions = _holding([word, *conditions], set(free), start)
        turned = paths.example([*held_conditions, ~held.eq(usual)])
        if isinstance(turned, Model):
            first = start.fixed | {v.parameter: turned.value(v) for v in free}
            other = Model(default=None)
            yield [first, first | {v.parameter: other.value(v) for v in variables if v.secret}]


def _last_to_enter(root: Word) -> list[Word]:
    """The variables, by the length of their longest way to the root."""
    depths: dict[Word, int] = {}
    for word in in_order([root], depths.__contains__):
        depths[word] = 0
    for word in reversed(depths):
        for operand in word.args:
            depths[operand] = max(depths[operand], depths[word] + 1)
    return sorted((word for word in depths if word.op is Op.VARIABLE), key=depths.__getitem__)


def _holding(roots: Sequence[Word], free: set[Word], model: Model) -> list[Word]:
    """The roots, with the model's value for every variable that is not free."""
    held = {variable: variable for variable in free}
    for word in in_order(roots, held.__contains__):
        if word.args:
            operands = tuple(held[operand] for operand in word.args)
            held[word] = apply(word.op, word.width, operands, word.parameter)
        else:
            held[word] = constant(model.value(word), word.width)
    return [held[root] for root in roots]
