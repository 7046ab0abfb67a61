"""An instruction's operands, as Capstone decodes them."""

import functools
import re
from collections.abc import Callable
from typing import Any

import capstone
from capstone import x86

from ctaudit.logic.words import Word, constant
from ctaudit.machine.x86.builder import NotModelledError
from ctaudit.machine.x86.registers import GENERAL

Registers = Callable[[str], Word]


def _general_parts() -> dict[str, tuple[str, int, int]]:
    parts = {f"{letter}h": (f"r{letter}x", 8, 8) for letter in "abcd"}
    for name in GENERAL:
        short = name[1:]
        names = (f"{name}d", f"{name}w", f"{name}b")
        if not short.isdigit():
            names = (f"e{short}", short, short.removesuffix("x") + "l")
        parts |= {part: (name, 0, 64 >> n) for n, part in enumerate((name, *names))}
    return parts


# Each register name's whole register, lowest bit and width.
_PARTS = _general_parts() | {
    f"{letter}mm{n}": (f"ymm{n}", 0, width)
    for n in range(16)
    for letter, width in (("x", 128), ("y", 256))
}


@functools.cache
def _decoder() -> Any:
    decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    decoder.detail = True
    return decoder


class Operands:
    """In Intel's order, the destination first."""

    def __init__(self, code: bytes, address: int, registers: Registers) -> None:
        self._instruction = next(_decoder().disasm(code, address, 1))
        self._operands = self._instruction.operands
        self._registers = registers
        self.mnemonic: str = self._instruction.mnemonic

    def __len__(self) -> int:
        return len(self._operands)

    def is_memory(self, index: int) -> bool:
        return bool(self._operands[index].type == x86.X86_OP_MEM)

    def is_register(self, index: int) -> bool:
        return bool(self._operands[index].type == x86.X86_OP_REG)

    def width(self, index: int) -> int:
        return 8 * int(self._operands[index].size)

    def register(self, index: int) -> str:
        """The whole register of which the operand is a part."""
        return self._part(self._operands[index].reg)[0]

    def value(self, index: int, load: Callable[[Word, int], Word]) -> Word:
        operand = self._operands[index]
        if self.is_memory(index):
            return load(self.addresses(index)[0], self.width(index))
        return self._read(operand.reg) if self.is_register(index) else constant(operand.imm, 64)

    def addresses(self, index: int) -> list[Word]:
        """One, or for a gather one for each lane."""
        memory, instruction = self._operands[index].mem, self._instruction
        base = constant(memory.disp, 64)
        if memory.base == x86.X86_REG_RIP:
            base += instruction.address + instruction.size
        elif memory.base:
            base += self._read(memory.base).zext(64)
        offsets = [constant(0, 64)]
        if gather := re.match(r"vp?gather([dq])", self.mnemonic):
            offsets = [
                lane.sext(64) for lane in self._read(memory.index).lanes(32 << (gather[1] == "q"))
            ]
        elif memory.index:
            offsets = [self._read(memory.index).zext(64)]
        if memory.segment == x86.X86_REG_GS:
            raise NotModelledError
        segment = self._registers("fs") if memory.segment == x86.X86_REG_FS else constant(0, 64)
        width = 8 * instruction.addr_size
        return [
            segment + (base + offset * memory.scale).bits(0, width).zext(64) for offset in offsets
        ]

    def _read(self, register: int) -> Word:
        whole, low, width = self._part(register)
        return self._registers(whole).bits(low, width)

    def _part(self, register: int) -> tuple[str, int, int]:
        name = self._instruction.reg_name(register)
        if name not in _PARTS:
            raise NotModelledError
        return _PARTS[name]
