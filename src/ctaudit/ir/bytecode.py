"""Lifted code as plain data, in the format of native/core.h. It can be stored, and run natively."""

import functools
from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctaudit.ir import words
from ctaudit.ir.blocks import START, Block, Family
from ctaudit.ir.core import CODES, lib, limbs
from ctaudit.ir.primitives import Op
from ctaudit.ir.words import Word

# The core serves these actions itself where it can. All others go straight to its caller.
_EFFECT_CODES = {
    action: getattr(lib, f"OP_{action.upper()}")
    for action in ("load", "store", "load_if", "store_if", "observe", "fault_if")
}


class Bytecode(NamedTuple):
    """A block; see there for the fields that they share."""

    instructions: bytes
    # Those that it calls: each as instructions, or as the name of a family.
    routines: tuple[bytes | str, ...]
    # Each has its action, number of operands, constants, offset and the width of its result.
    effects: tuple[tuple[str, int, tuple[int | str, ...], int, int], ...]
    offsets: tuple[int, ...]
    end: int
    is_cut: bool
    ending: int
    taken: int
    traits: int
    is_indirect: bool


def compile_block(block: Block) -> Bytecode:
    code = _Assembler({word: slot for slot, word in block.reads.items()})
    effects = []
    for number, effect in enumerate(block.effects):
        width = 0 if effect.result is None else effect.result.width
        operands = [*map(code.place, effect.operands)]
        place = code.emit(_EFFECT_CODES.get(effect.action, lib.OP_OUTSIDE), width, number, operands)
        if effect.result is not None:
            code.places[effect.result] = place
        effects.append((effect.action, len(operands), effect.constants, effect.offset, width))
    writes = {slot: w for slot, w in block.writes.items() if w is not block.reads.get(slot)}
    condition = words.constant(0, 1) if block.condition is None else block.condition
    *values, last_condition, target = map(code.kept, [*writes.values(), condition, block.target])
    for slot, value in zip(writes, values, strict=True):
        code.emit(lib.OP_PUT, 0, slot, [value])
    code.emit(lib.OP_END, 0, 0, [last_condition, target])
    return Bytecode(
        code.numbers.tobytes(),
        tuple(code.routines),
        tuple(effects),
        tuple(block.offsets),
        block.end,
        block.is_cut,
        int(block.ending),
        block.taken,
        int(block.traits),
        is_indirect=offset_of(block.target) is None,
    )


def compile_routine(function: Callable[..., Word], arguments: Sequence[Word]) -> bytes:
    """Each argument is a variable, or a constant that the routine may rely on."""
    code = _Assembler({})
    for number, word in enumerate(arguments):
        place = code.emit(lib.OP_VARIABLE, word.width, number, [])
        if word.unknown:
            code.places[word] = place
    code.emit(lib.OP_END, 0, 0, [code.place(function(*arguments))])
    return code.numbers.tobytes()


def argument(number: int, width: int) -> Word:
    return words.variable(("argument", number), width, True)


def offset_of(address: Word) -> int | None:
    """From the start of the block, if that is all that the address depends on."""
    if address.op is Op.ADD and address.args[0] is START and not address.args[1].unknown:
        return address.args[1].value
    return 0 if address is START else None


@functools.cache
def _routine(function: Callable[..., Word], shape: tuple[tuple[int, int | None], ...]) -> bytes:
    """`shape` gives the width of each argument, and its value if that is constant."""
    arguments = [
        argument(number, width) if value is None else words.constant(value, width)
        for number, (width, value) in enumerate(shape)
    ]
    return compile_routine(function, arguments)


class _Assembler:
    def __init__(self, slots: dict[Word, int]) -> None:
        self.numbers = array("I")
        self.places: dict[Word, int] = {}
        self.routines: dict[bytes | str, int] = {}
        self._slots = slots
        self._count = 0

    def emit(self, code: int, width: int, parameter: int, operands: Sequence[int]) -> int:
        self.numbers.extend((code, width, parameter, len(operands), *operands))
        self._count += 1
        return self._count - 1

    def place(self, root: Word) -> int:
        """The instruction that computes the word. It is added, with its operands, if need be."""
        for word in words.in_order([root], self._is_placed):
            self.places[word] = self._emit_word(word)
        return self.places[root]

    def kept(self, word: Word) -> int:
        """The same for a word that must outlast the writing of the registers."""
        place = self.place(word)
        return self.emit(lib.OP_CONCAT, word.width, 0, [place]) if word in self._slots else place

    def _is_placed(self, word: Word) -> bool:
        if word not in self.places and (offset := offset_of(word)) is not None:
            self.places[word] = self.emit(lib.OP_ADDRESS, 64, 0, limbs(offset, 64))
        return word in self.places

    def _emit_word(self, word: Word) -> int:
        if not word.unknown:
            return self.emit(lib.OP_CONSTANT, word.width, 0, limbs(word.value, word.width))
        if word.op is Op.VARIABLE:
            return self.emit(lib.OP_VARIABLE, word.width, self._slots[word], [])
        operands = [self.places[arg] for arg in word.args]
        if word.op is not Op.DEFERRED:
            return self.emit(CODES[word.op], word.width, word.parameter, operands)
        function = word.parameter
        shape = tuple((arg.width, None if arg.unknown else arg.value) for arg in word.args)
        callee = function.name if isinstance(function, Family) else _routine(function, shape)
        number = self.routines.setdefault(callee, len(self.routines))
        return self.emit(lib.OP_CALL, word.width, number, operands)
