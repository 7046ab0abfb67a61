"""Thumb-2 instructions, read from Capstone's text."""

import functools
import re
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import capstone

SP, LR, PC = 13, 14, 15
# In the order of their encodings, where the lowest bit negates.
CONDITIONS = ("eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le")
ALWAYS = len(CONDITIONS)
_REGISTERS = {f"r{number}": number for number in range(13)} | {
    name: number for number, name in enumerate(("sb", "sl", "fp", "ip", "sp", "lr", "pc"), 9)
}
_SHIFTS = ("lsl", "lsr", "asr", "ror", "rrx")
_MAY_SET_FLAGS = {*_SHIFTS, "mov", "mvn", "and", "orr", "orn", "eor", "bic", "mul"}
_MAY_SET_FLAGS |= {"add", "adc", "sub", "sbc", "rsb"}
_OPERAND = re.compile(r"\[.*?\]!?|\{.*?\}|[^,\s][^,]*")


class Register(NamedTuple):
    number: int
    shift: str = "lsl"
    amount: int = 0


class Address(NamedTuple):
    base: int
    offset: Register | int


class RegisterList(NamedTuple):
    numbers: list[int]


Operand: TypeAlias = int | Register | Address | RegisterList


@dataclass(frozen=True)
class Instruction:
    address: int
    # A second halfword is the lower one.
    encoding: int
    size: int
    text: str
    # Without flags, condition or width. It is empty if the operands are not understood.
    name: str = ""
    operands: tuple[Operand, ...] = ()
    condition: int = ALWAYS
    sets_flags: bool = False
    writes_back: bool = False

    def register(self, position: int) -> int:
        operand = self.operands[position]
        assert isinstance(operand, Register)
        return operand.number

    def immediate(self, position: int) -> int:
        operand = self.operands[position]
        assert isinstance(operand, int)
        return operand

    def has_rotated_immediate(self) -> bool:
        """Such a constant's top bit is the carry of a logical operation."""
        return self.encoding & 0xFA00_8000 == 0xF000_0000 and bool(self.encoding & 0x0400_4000)


def size_of(first_halfword: int) -> int:
    return 4 if first_halfword >= 0xE800 else 2


def conditions_of_block(encoding: int) -> list[int]:
    """Of the instructions that follow an IT."""
    state, conditions = encoding & 0xFF, []
    while state & 0xF:
        conditions.append(state >> 4)
        state = state & 0xE0 | state << 1 & 0x1F
    return conditions


def decode(code: bytes, address: int, block_condition: int | None = None) -> Instruction:
    """`block_condition` is what an IT block imposes on it."""
    size = len(code)
    encoding = int.from_bytes(code[2:] + code[:2], "little")
    if size == 2 and encoding >> 8 == 0xBF and encoding & 0xF:
        # Capstone would remember the block, and apply it to whatever it is shown next.
        first, *rest = conditions_of_block(encoding)
        pattern = "".join("t" if each == first else "e" for each in rest)
        return Instruction(address, encoding, size, f"it{pattern} {_suffix(first) or 'al'}", "it")
    found = next(_disassembler().disasm_lite(code, address), None)
    if found is None:
        return Instruction(address, encoding, size, f".inst {encoding:#x}")
    mnemonic, text = found[2].removesuffix(".w"), found[3]
    sets_flags = mnemonic.endswith("s") and mnemonic[:-1] in _MAY_SET_FLAGS
    name, condition = mnemonic[:-1] if sets_flags else mnemonic, ALWAYS
    if name[0] == "b" and name[1:] in CONDITIONS:
        name, condition = "b", CONDITIONS.index(name[1:])
    if block_condition is not None:
        condition, sets_flags = block_condition, sets_flags and size == 4
    shown = f"{name}{'s' * sets_flags}{_suffix(condition)} {text}".strip()
    try:
        operands = _operands(text)
    except (KeyError, ValueError):
        return Instruction(address, encoding, size, shown)
    return Instruction(
        address, encoding, size, shown, name, operands, condition, sets_flags, "!" in text
    )


def _suffix(condition: int) -> str:
    return CONDITIONS[condition] if condition < ALWAYS else ""


@functools.cache
def _disassembler() -> capstone.Cs:
    return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)


def _operands(text: str) -> tuple[Operand, ...]:
    operands: list[Operand] = []
    for word in _OPERAND.findall(text):
        if word.startswith("#"):
            operands.append(int(word[1:], 0))
        elif word.startswith("{"):
            operands.append(RegisterList([_REGISTERS[name] for name in word[1:-1].split(", ")]))
        elif word.startswith("["):
            base, offset = (*_operands(word.strip("[]!")), 0)[:2]
            if not isinstance(base, Register) or not isinstance(offset, Register | int):
                raise ValueError(word)
            operands.append(Address(base.number, offset))
        elif word.startswith(_SHIFTS) and operands and isinstance(last := operands[-1], Register):
            operands[-1] = Register(last.number, word[:3], int(word[5:] or "1", 0))
        else:
            operands.append(Register(_REGISTERS[word.removesuffix("!")]))
    return tuple(operands)
