"""Turns a lifted block into a Python function, which is several times as fast as interpreting it.

Numbers are computed inline. Anything else goes through a memo of its operation: in the quick proof
few distinct words exist, so nearly every step is one dictionary look-up.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from ctaudit.ir import words
from ctaudit.ir.primitives import Op, ones
from ctaudit.ir.words import Word
from ctaudit.isa.cpu import Block, Ending, Value, World

_MEMO_LIMIT = 1 << 14
_INLINE = {
    Op.AND: "{0} & {1}",
    Op.OR: "{0} | {1}",
    Op.XOR: "{0} ^ {1}",
    Op.ADD: "({0} + {1}) & {full}",
    Op.SUB: "({0} - {1}) & {full}",
    Op.MUL: "({0} * {1}) & {full}",
    Op.SHL: "({0} << min({1}, {width})) & {full}",
    Op.SHR: "{0} >> min({1}, {width})",
    Op.SAR: "(({0} ^ {sign}) - {sign} >> min({1}, {width})) & {full}",
    Op.EQ: "(1 if {0} == {1} else 0)",
    Op.LESS: "(1 if {0} < {1} else 0)",
    Op.EXTRACT: "{0} >> {low} & {full}",
    Op.SIGN_EXTEND: "(({0} ^ {sign}) - {sign}) & {full}",
}


def as_word(value: Value, width: int) -> Word:
    return words.constant(value, width) if isinstance(value, int) else value


def as_value(word: Word) -> Value:
    return word if word.unknown else word.value


class Memo(dict[Any, Value]):
    """A function of words, applied to values by indexing."""

    def __init__(self, function: Callable[..., Word], *widths: int) -> None:
        super().__init__()
        self._function = function
        self._widths = widths
        _all_memos.append(self)

    def __missing__(self, key: Any) -> Value:
        values = key if len(self._widths) > 1 else (key,)
        result = as_value(self._function(*map(as_word, values, self._widths)))
        if len(self) > _MEMO_LIMIT:
            self.clear()
        self[key] = result
        return result


_all_memos: list[Memo] = []
_operations: dict[Hashable, Memo] = {}


def forget_terms() -> None:
    """Frees the terms of one exploration before the next."""
    words.forget_terms()
    for memo in _all_memos:
        memo.clear()


@dataclass(slots=True)
class Compiled:
    """`run` updates the registers, and returns the block's condition and target."""

    run: Callable[[list[Value], World], tuple[Value, Value]]
    end: int
    last: int
    count: int
    ending: Ending
    taken: int
    is_indirect: bool


def compile_block(block: Block) -> Compiled:
    source = _Source(block)
    for effect in block.effects:
        arguments = [
            source.name(a) if isinstance(a, Word) else source.bind(a) for a in effect.arguments
        ]
        call = f"world.{effect.action}({', '.join(arguments)}{', ' * bool(arguments)}{effect.site})"
        source.lines.append(
            call if effect.result is None else f"{source.define(effect.result)} = {call}"
        )
    results = {slot: source.name(word) for slot, word in block.writes.items()}
    condition = "0" if block.condition is None else source.name(block.condition)
    target = source.name(block.target)
    source.lines += [f"registers[{slot}] = {name}" for slot, name in results.items()]
    source.lines.append(f"return {condition}, {target}")
    exec("def run(registers, world):\n " + "\n ".join(source.lines), source.scope)
    is_indirect = bool(block.target.unknown)
    return Compiled(
        source.scope["run"],
        block.end,
        block.last,
        block.count,
        block.ending,
        block.taken,
        is_indirect,
    )


class _Source:
    def __init__(self, block: Block) -> None:
        self.lines: list[str] = []
        self.scope: dict[str, Any] = {}
        self._names: dict[Word, str] = {}
        self._slots = {word: slot for slot, word in block.reads.items()}

    def bind(self, thing: object) -> str:
        if type(thing) is int:
            return str(thing)
        self.scope[f"g{id(thing)}"] = thing
        return f"g{id(thing)}"

    def define(self, word: Word) -> str:
        self._names[word] = f"v{len(self._names)}"
        return self._names[word]

    def name(self, root: Word) -> str:
        for word in words.in_order([root], self._names.__contains__):
            if not word.unknown:
                self._names[word] = f"({word.value})"
            else:
                is_register = word.op is Op.VARIABLE
                value = f"registers[{self._slots[word]}]" if is_register else self._expression(word)
                self.lines.append(f"{self.define(word)} = {value}")
        return self._names[root]

    def _expression(self, word: Word) -> str:
        names = [self._names[arg] for arg in word.args]
        general = f"{self.bind(_memo(word))}[{', '.join(names)}]"
        if word.op is Op.SELECT and word.args[0].width == 1 and len(names) == 3:
            either = f"({names[2]} if {names[0]} else {names[1]})"
            return f"{either} if type({names[0]}) is int else {general}"
        inline = _inline(word, names)
        if inline is None:
            return general
        types = " is ".join(
            f"type({n})" for n, arg in zip(names, word.args, strict=True) if arg.unknown
        )
        return f"{inline} if {types} is int else {general}"


def _inline(word: Word, names: list[str]) -> str | None:
    if word.op is Op.CONCAT:
        shifts = [sum(arg.width for arg in word.args[:i]) for i in range(len(names))]
        return " | ".join(
            f"{n} << {by}" if by else n for n, by in zip(names, shifts, strict=True) if n != "(0)"
        )
    if word.op not in _INLINE:
        return None
    width = word.args[0].width
    template = _INLINE[word.op]
    if word.args[-1].high <= width:
        template = template.replace("min({1}, {width})", "{1}")
    return template.format(
        *names, full=ones(word.width), width=width, sign=1 << width - 1, low=word.parameter
    )


def _memo(word: Word) -> Memo:
    op, width, parameter = word.op, word.width, word.parameter
    widths = tuple(arg.width for arg in word.args)
    key = op, width, parameter, widths
    if key not in _operations:

        def primitive(*args: Word) -> Word:
            return words.apply(op, width, args, parameter)

        _operations[key] = Memo(parameter if op is Op.DEFERRED else primitive, *widths)
    return _operations[key]
