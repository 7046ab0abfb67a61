"""Questions about terms, answered by Bitwuzla within a budget of steps."""

import functools
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum
from typing import Any

import bitwuzla
from bitwuzla import Kind

from ctaudit.ir.primitives import Op, ones
from ctaudit.ir.words import Word, in_order

Assignment = dict[Hashable, int]

# Most questions are settled by the few terms nearest their root, so these sizes are tried in turn.
_HORIZONS = (60, 2_000, 200_000)
_KINDS = {
    Op.AND: Kind.BV_AND,
    Op.OR: Kind.BV_OR,
    Op.XOR: Kind.BV_XOR,
    Op.ADD: Kind.BV_ADD,
    Op.SUB: Kind.BV_SUB,
    Op.MUL: Kind.BV_MUL,
    Op.DIV: Kind.BV_UDIV,
    Op.REM: Kind.BV_UREM,
    Op.SHL: Kind.BV_SHL,
    Op.SHR: Kind.BV_SHR,
    Op.SAR: Kind.BV_ASHR,
    Op.EQ: Kind.BV_COMP,
}


class Answer(Enum):
    IMPOSSIBLE = "impossible"
    UNDECIDED = "undecided"


class Solver:
    """`steps` bounds one question, and `total` all. A step is one poll by Bitwuzla, not a time.

    If it `exhausts`, small questions about tables do not go to Bitwuzla.
    """

    def __init__(self, steps: int, total: int, exhausts: bool = True) -> None:
        self.steps_taken = 0
        self.questions = 0
        self._steps = steps
        self._total = total
        self._exhausts = exhausts

    @functools.cached_property
    def _try_every_input(self) -> Callable[[Sequence[Word]], list[Assignment] | None]:
        from ctaudit.solve.exhaustion import Exhaustion  # Most runs never need NumPy.

        return Exhaustion().solutions

    def is_exhausted(self) -> bool:
        return self.steps_taken >= self._total

    def satisfy(self, conditions: Sequence[Word]) -> Assignment | Answer:
        """Values of the variables that make every condition 1."""
        if self._exhausts and (found := self._try_every_input(conditions)) is not None:
            self.questions += 1
            return found[0] if found else Answer.IMPOSSIBLE
        answer = self._ask(conditions, None)
        return answer if isinstance(answer, Answer) else answer[0]

    def distinguish(self, word: Word, conditions: Sequence[Word]) -> list[Assignment] | Answer:
        """Two runs that agree on public variables and meet the conditions, yet differ in `word`."""
        return self._ask(conditions, word)

    def _ask(self, conditions: Sequence[Word], differing: Word | None) -> list[Assignment] | Answer:
        self.questions += 1
        roots = [*([] if differing is None else [differing]), *reversed(conditions)]
        for horizon in _HORIZONS:
            frontier = _frontier(roots, horizon)
            formula = _Formula(frontier, runs=1 if differing is None else 2)
            for condition in conditions:
                formula.require(condition)
            if differing is not None:
                formula.require_difference(differing)
            result = self._check(formula.solver)
            if result == bitwuzla.Result.UNSAT:
                return Answer.IMPOSSIBLE
            if not frontier:
                return formula.assignments() if result == bitwuzla.Result.SAT else Answer.UNDECIDED
        return Answer.UNDECIDED

    def _check(self, solver: Any) -> Any:
        limit = self.steps_taken + self._steps

        def is_spent() -> bool:
            self.steps_taken += 1
            return self.steps_taken > limit

        solver.configure_terminator(is_spent)
        return solver.check_sat()


def _frontier(roots: Iterable[Word], size: int) -> set[Word]:
    """Where to cut so that about `size` terms remain. A cut is any value its facts allow."""
    queue = deque(dict.fromkeys(roots))
    seen = set(queue)
    while queue and size > 0:
        word = queue.popleft()
        size -= 1 + len(word.args) // 4
        fresh = [arg for arg in dict.fromkeys(word.args) if arg.args and arg not in seen]
        seen.update(fresh)
        queue += fresh
    return {word for word in queue if word.args}


class _Formula:
    """Terms in Bitwuzla's language. Each run has its own copy of all that depends on a secret."""

    def __init__(self, frontier: set[Word], runs: int) -> None:
        self._terms = bitwuzla.TermManager()
        options = bitwuzla.Options()
        options.set(bitwuzla.Option.PRODUCE_MODELS, True)
        self.solver = bitwuzla.Bitwuzla(self._terms, options)
        self._frontier = frontier
        self._runs = runs
        self._copies: dict[Word, list[Any]] = {}

    def require(self, condition: Word) -> None:
        for copy in self._translated(condition):
            self._assert(Kind.EQUAL, copy, self._number(1, 1))

    def require_difference(self, word: Word) -> None:
        self._assert(Kind.DISTINCT, *self._translated(word))

    def assignments(self) -> list[Assignment]:
        variables = [word for word in self._copies if word.op is Op.VARIABLE]
        return [
            {
                v.parameter: int(self.solver.get_value(self._copies[v][run]).value(2), 2)
                for v in variables
            }
            for run in range(self._runs)
        ]

    def _translated(self, root: Word) -> list[Any]:
        for word in in_order([root], self._is_translated):
            own = self._runs if word.secret else 1
            copies = [self._translate(word, run) for run in range(own)]
            self._copies[word] = copies * (self._runs // own)
        return self._copies[root]

    def _is_translated(self, word: Word) -> bool:
        if word not in self._copies and (word.op is Op.VARIABLE or word in self._frontier):
            self._copies[word] = list(self._any_values(word))
        return word in self._copies

    def _any_values(self, word: Word) -> Iterator[Any]:
        def number(value: int) -> Any:
            return self._number(value, word.width)

        def fresh(mask: int) -> Any:
            free = self._terms.mk_const(self._terms.mk_bv_sort(word.width))
            return self._term(Kind.BV_AND, free, number(mask))

        shared = self._term(Kind.BV_OR, number(word.value), fresh(word.unknown & ~word.secret))
        for _ in range(self._runs):
            copy = self._term(Kind.BV_OR, shared, fresh(word.secret))
            self._assert(Kind.BV_ULE, number(word.low), copy)
            self._assert(Kind.BV_ULE, copy, number(word.high))
            yield copy

    def _translate(self, word: Word, run: int) -> Any:
        args = [self._copies[arg][run] for arg in word.args]
        match word.op:
            case Op.CONSTANT:
                return self._number(word.value, word.width)
            case Op.EXTRACT:
                return self._bits(args[0], word.parameter, word.width)
            case Op.CONCAT:
                return self._term(Kind.BV_CONCAT, *reversed(args))
            case Op.SIGN_EXTEND:
                return self._terms.mk_term(
                    Kind.BV_SIGN_EXTEND, args, [word.width - word.args[0].width]
                )
            case Op.LESS:
                less = self._term(Kind.BV_ULT, *args)
                return self._term(Kind.ITE, less, self._number(1, 1), self._number(0, 1))
            case Op.SELECT:
                return self._select(args[0], word.args[0].width, args[1:])
            case Op.CLMUL:
                return self._clmul(args[0], args[1], word.args[1])
        return self._term(_KINDS[word.op], *args)

    def _select(self, index: Any, index_width: int, entries: list[Any]) -> Any:
        depth = min((len(entries) - 1).bit_length(), index_width)
        level = (entries + [entries[-1]] * (1 << depth))[: 1 << depth]
        for position in range(depth):
            bit = self._is_set(index, position)
            level = [
                self._term(Kind.ITE, bit, b, a)
                for a, b in zip(level[::2], level[1::2], strict=True)
            ]
        beyond = self._term(Kind.BV_UGT, index, self._number(ones(depth), index_width))
        return self._term(Kind.ITE, beyond, entries[-1], level[0])

    def _clmul(self, a: Any, b: Any, known: Word) -> Any:
        product = zero = self._number(0, known.width)
        for position in range(known.high.bit_length()):
            row = self._term(Kind.BV_SHL, a, self._number(position, known.width))
            row = self._term(Kind.ITE, self._is_set(b, position), row, zero)
            product = self._term(Kind.BV_XOR, product, row)
        return product

    def _is_set(self, term: Any, position: int) -> Any:
        return self._term(Kind.EQUAL, self._bits(term, position, 1), self._number(1, 1))

    def _bits(self, term: Any, low: int, width: int) -> Any:
        return self._terms.mk_term(Kind.BV_EXTRACT, [term], [low + width - 1, low])

    def _number(self, value: int, width: int) -> Any:
        return self._terms.mk_bv_value(self._terms.mk_bv_sort(width), f"{value:x}", 16)

    def _term(self, kind: Any, *args: Any) -> Any:
        return self._terms.mk_term(kind, list(args))

    def _assert(self, kind: Any, *args: Any) -> None:
        self.solver.assert_formula(self._term(kind, *args))
