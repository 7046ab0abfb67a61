"""What each instruction does: the integer part of ARMv7E-M, without its SIMD arithmetic."""

from collections.abc import Callable
from typing import TypeAlias

from ctaudit.engines.power.arithmetic import (
    add_with_carry,
    below,
    carry_out,
    field,
    high_product,
    is_zero,
    leading_zeros,
    quotient,
    select,
    signed_field,
    swap_groups,
)
from ctaudit.engines.power.core import Core
from ctaudit.engines.power.decode import (
    LR,
    PC,
    SP,
    Address,
    Instruction,
    Register,
    RegisterList,
    conditions_of_block,
)
from ctaudit.engines.power.wires import MASK, Value
from ctaudit.model.errors import UndecidedError

Meaning: TypeAlias = Callable[[Core, Instruction], None]
MEANINGS: dict[str, Meaning] = {}
_SIGN = 1 << 31
_SIZES = {"b": 1, "h": 2}
_HALVES = ("bb", "bt", "tb", "tt")
_LOGIC: dict[str, Callable[[Value, Value], Value]] = {
    "mov": lambda _, b: b,
    "mvn": lambda _, b: b ^ MASK,
    "and": lambda a, b: a & b,
    "tst": lambda a, b: a & b,
    "bic": lambda a, b: a & (b ^ MASK),
    "orr": lambda a, b: a | b,
    "orn": lambda a, b: a | b ^ MASK,
    "eor": lambda a, b: a ^ b,
    "teq": lambda a, b: a ^ b,
}
# Those that only write a function of their other operands to their first.
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "movw": lambda a: a,
    "clz": leading_zeros,
    "rbit": lambda a: swap_groups(a, 1, 2, 4, 8, 16),
    "rev": lambda a: swap_groups(a, 8, 16),
    "rev16": lambda a: swap_groups(a, 8),
    "revsh": lambda a: signed_field(swap_groups(a, 8), 0, 16),
    "ubfx": field,
    "sbfx": signed_field,
    "uxtb": lambda a: a & 0xFF,
    "uxth": lambda a: a & 0xFFFF,
    "uxtb16": lambda a: a & 0x00FF_00FF,
    "sxtb": lambda a: signed_field(a, 0, 8),
    "sxth": lambda a: signed_field(a, 0, 16),
    "uxtab": lambda a, b: a + (b & 0xFF),
    "uxtah": lambda a, b: a + (b & 0xFFFF),
    "sxtab": lambda a, b: a + signed_field(b, 0, 8),
    "sxtah": lambda a, b: a + signed_field(b, 0, 16),
    "pkhbt": lambda a, b: a & 0xFFFF | b & 0xFFFF_0000,
    "pkhtb": lambda a, b: a & 0xFFFF_0000 | b & 0xFFFF,
    "mla": lambda a, b, c: c + a * b,
    "mls": lambda a, b, c: c - a * b,
    "smmul": lambda a, b: high_product(a, b, True),
    "smmla": lambda a, b, c: c + high_product(a, b, True),
    "udiv": lambda a, b: quotient(a, b, False),
    "sdiv": lambda a, b: quotient(a, b, True),
    "usat": lambda width, a: _clamp(a, 0, (1 << width) - 1),
    "ssat": lambda width, a: _clamp(a, -1 << width - 1, (1 << width - 1) - 1),
}


def execute(core: Core, instruction: Instruction) -> None:
    meaning = MEANINGS.get(instruction.name)
    if meaning is None:
        raise UndecidedError(f"the simulator does not know the instruction `{instruction.text}`")
    if core.begin(instruction):
        meaning(core, instruction)


def _means(*names: str) -> Callable[[Meaning], Meaning]:
    def register(meaning: Meaning) -> Meaning:
        MEANINGS.update(dict.fromkeys(names, meaning))
        return meaning

    return register


def _last_two(core: Core, instruction: Instruction) -> tuple[Value, Value]:
    """The sources, in both the form with two operands and that with three."""
    return core.value(instruction.operands[-2]), core.value(instruction.operands[-1])


def _clamp(value: Value, least: int, most: int) -> Value:
    ordered = value ^ _SIGN
    capped = select(below(most + _SIGN, ordered), most, value)
    return select(below(ordered, least + _SIGN), least & MASK, capped)


@_means(*_FUNCTIONS)
def _function(core: Core, instruction: Instruction) -> None:
    sources = map(core.value, instruction.operands[1:])
    core.write(instruction.register(0), _FUNCTIONS[instruction.name](*sources))


@_means(*_LOGIC)
def _logic(core: Core, instruction: Instruction) -> None:
    result = _LOGIC[instruction.name](*_last_two(core, instruction))
    is_test, last = instruction.name in ("tst", "teq"), instruction.operands[-1]
    if is_test or instruction.sets_flags:
        if isinstance(last, Register):
            core.set_flags(result, c=core.shift(core.read(last.number), last.shift, last.amount)[1])
        elif instruction.has_rotated_immediate():
            core.set_flags(result, c=lambda: instruction.immediate(-1) >> 31 & 1)
        else:
            core.set_flags(result)
    if not is_test:
        core.write(instruction.register(0), result)


@_means("add", "addw", "adc", "cmn", "sub", "subw", "sbc", "cmp", "rsb")
def _sum(core: Core, instruction: Instruction) -> None:
    name, (a, b) = instruction.name, _last_two(core, instruction)
    if instruction.operands[-2] == Register(PC) and isinstance(instruction.operands[-1], int):
        a &= ~3
    if name == "rsb":
        a, b = b, a
    subtracts = name in ("sub", "subw", "sbc", "cmp", "rsb")
    exact = a - b if subtracts else a + b
    if name in ("adc", "sbc"):
        exact += core.flags["c"]() - int(subtracts)
    result, is_test = exact & MASK, name in ("cmp", "cmn")
    if is_test or instruction.sets_flags:
        inversion = MASK * subtracts
        core.set_flags(
            result,
            c=lambda: carry_out(a, b ^ inversion, result),
            v=lambda: ((a ^ result) & (b ^ inversion ^ result)) >> 31,
        )
    if not is_test:
        core.write(instruction.register(0), result)


@_means("lsl", "lsr", "asr", "ror", "rrx")
def _shift(core: Core, instruction: Instruction) -> None:
    first, last = _last_two(core, instruction)
    value, count = (last, 1) if instruction.name == "rrx" else (first, last & 255)
    result, carry = core.shift(value, instruction.name, count)
    if instruction.sets_flags:
        core.set_flags(result, c=carry)
    core.write(instruction.register(0), result)


@_means("adr")
def _address(core: Core, instruction: Instruction) -> None:
    core.write(instruction.register(0), (core.read(PC) & ~3) + instruction.immediate(1))


@_means("movt", "bfi", "bfc")
def _insert(core: Core, instruction: Instruction) -> None:
    lowest, width = 16, 16
    if instruction.name != "movt":
        lowest, width = instruction.immediate(-2), instruction.immediate(-1)
    source = 0 if instruction.name == "bfc" else core.value(instruction.operands[1])
    kept = core.read(instruction.register(0)) & (MASK ^ (1 << width) - 1 << lowest)
    core.write(instruction.register(0), kept | field(source, 0, width) << lowest)


@_means("mul")
def _multiply(core: Core, instruction: Instruction) -> None:
    a, b = _last_two(core, instruction)
    result = a * b & MASK
    if instruction.sets_flags:
        core.set_flags(result)
    core.write(instruction.register(0), result)


@_means(*(stem + halves for stem in ("smul", "smla") for halves in _HALVES))
def _multiply_halves(core: Core, instruction: Instruction) -> None:
    a, b, *addend = map(core.value, instruction.operands[1:])
    first, second = (16 * (half == "t") for half in instruction.name[-2:])
    product = signed_field(a, first, 16) * signed_field(b, second, 16)
    core.write(instruction.register(0), product + addend[0] if addend else product)


@_means("umull", "smull", "umlal", "smlal", "umaal", *("smlal" + halves for halves in _HALVES))
def _multiply_long(core: Core, instruction: Instruction) -> None:
    name = instruction.name
    old_low, old_high, a, b = map(core.value, instruction.operands)
    if name.endswith(_HALVES):
        a, b = (
            signed_field(x, 16 * (h == "t"), 16) for x, h in zip((a, b), name[-2:], strict=True)
        )
    low, high = a * b & MASK, high_product(a, b, name[0] == "s")
    for addend in () if "mull" in name else (old_low, old_high) if name == "umaal" else (old_low,):
        low, carry = add_with_carry(low, addend, 0)
        high += carry
    core.write(instruction.register(0), low)
    core.write(instruction.register(1), high + old_high if "mlal" in name else high)


@_means("ldr", "ldrb", "ldrh", "ldrsb", "ldrsh", "ldrd", "str", "strb", "strh", "strd")
def _transfer(core: Core, instruction: Instruction) -> None:
    name = instruction.name
    count, size = 1 + name.endswith("d"), _SIZES.get(name[-1], 4)
    place, *increment = instruction.operands[count:]
    assert isinstance(place, Address)
    base = core.read(PC) & ~3 if place.base == PC else core.read(place.base)
    address = base + core.value(place.offset) & MASK
    for position in range(count):
        register, at = instruction.register(position), address + 4 * position
        if name.startswith("str"):
            core.store(at, size, core.read(register))
        else:
            value = core.memory.load(at, size)
            core.write(register, signed_field(value, 0, 8 * size) if "rs" in name else value)
    if increment or instruction.writes_back:
        core.write(place.base, address + core.value(increment[0]) if increment else address)


@_means("ldm", "ldmdb", "pop", "stm", "stmdb", "push")
def _transfer_many(core: Core, instruction: Instruction) -> None:
    name, listed = instruction.name, instruction.operands[-1]
    assert isinstance(listed, RegisterList)
    is_stack = name in ("push", "pop")
    base = SP if is_stack else instruction.register(0)
    start, span = core.read(base), 4 * len(listed.numbers)
    descends = name == "push" or name.endswith("db")
    end = (start - span if descends else start + span) & MASK
    for position, register in enumerate(listed.numbers):
        address = (end if descends else start) + 4 * position
        if name == "pop" or name.startswith("ldm"):
            core.write(register, core.memory.load(address, 4))
        else:
            core.store(address, 4, core.read(register))
    if is_stack or instruction.writes_back:
        core.write(base, end)


@_means("b", "bx", "bl", "blx")
def _branch(core: Core, instruction: Instruction) -> None:
    target = core.value(instruction.operands[0])
    if instruction.name.startswith("bl"):
        core.write(LR, core.pc | 1)
    core.jump(target)


@_means("cbz", "cbnz")
def _branch_on_zero(core: Core, instruction: Instruction) -> None:
    if core.decide(is_zero(core.value(instruction.operands[0]))) == (instruction.name == "cbz"):
        core.jump(instruction.immediate(1))


@_means("tbb", "tbh")
def _branch_by_table(core: Core, instruction: Instruction) -> None:
    (place,) = instruction.operands
    assert isinstance(place, Address)
    entry = core.decide(core.read(place.base) + core.value(place.offset) & MASK)
    core.jump(core.read(PC) + 2 * core.memory.load(entry, _SIZES[instruction.name[-1]]))


@_means("it")
def _if_then(core: Core, instruction: Instruction) -> None:
    core.block = conditions_of_block(instruction.encoding)


@_means("nop", "pld")
def _hint(core: Core, instruction: Instruction) -> None:
    """Changes no state."""
