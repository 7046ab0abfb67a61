"""Terms in Bitwuzla's language."""

from collections.abc import Hashable, Iterator
from typing import Any

import bitwuzla
from bitwuzla import Kind

from ctaudit.ir.primitives import Op, ones
from ctaudit.ir.words import Word, in_order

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


class Formula:
    """Each run has its own copy of all that depends on a secret."""

    def __init__(self, frontier: set[Word], runs: int, normalises: bool) -> None:
        self._terms = bitwuzla.TermManager()
        options = bitwuzla.Options()
        options.set(bitwuzla.Option.PRODUCE_MODELS, True)
        options.set(bitwuzla.Option.PP_NORMALIZE, normalises)
        self.solver = bitwuzla.Bitwuzla(self._terms, options)
        self._frontier = frontier
        self._runs = runs
        self._copies: dict[Word, list[Any]] = {}

    def require(self, condition: Word) -> None:
        for copy in self._translated(condition):
            self._assert(Kind.EQUAL, copy, self._number(1, 1))

    def require_difference(self, word: Word) -> None:
        self._assert(Kind.DISTINCT, *self._translated(word))

    def assignments(self) -> list[dict[Hashable, int]]:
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
