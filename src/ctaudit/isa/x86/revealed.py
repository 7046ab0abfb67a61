"""What one execution of an instruction shows to an attacker."""

from collections.abc import Sequence

from ctaudit.ir.words import Word, constant
from ctaudit.isa.base import Reader
from ctaudit.isa.x86.floating import division_operands
from ctaudit.isa.x86.operands import Operands, Registers
from ctaudit.isa.x86.registers import SLOT, WIDTHS
from ctaudit.model.results import Kind


def revealed(read: Reader, registers: Sequence[int], site: int, kind: Kind) -> tuple[int, ...]:
    """From the decoded instruction and the real registers, so that VEX has no say in it."""

    def register(name: str) -> Word:
        return constant(registers[SLOT[name]], WIDTHS[SLOT[name]])

    def load(address: Word, width: int) -> Word:
        return constant(int.from_bytes(read(address.value, width // 8), "little"), width)

    operands = Operands(read(site, 15), constant(site, 64), register)
    if kind is Kind.DIVISION:
        words = division_operands(operands, load) or [operands.dividend(), operands.value(0, load)]
        return tuple(word.value for word in words)
    if kind is Kind.LATENCY:
        return (operands.value(len(operands) - 1, load).value,)
    if kind is Kind.BRANCH:
        is_string = operands.repeat and len(operands) == 2
        return (register("rcx").value,) if is_string else ()
    return tuple(word.value for word in _addresses(operands, register))


def _addresses(operands: Operands, register: Registers) -> list[Word]:
    name = operands.name
    if "gather" in name:
        return [*operands.lane_addresses(), operands.lane_mask()]
    if name in ("lea", "nop"):
        return []
    seen = [operands.address(i) for i in range(len(operands)) if operands.is_memory(i)]
    if "maskmov" in name:
        seen.append(operands.lane_mask())
    elif name == "syscall":
        seen += map(register, ("rdi", "rsi", "rdx"))
    elif name == "xlatb":
        seen.append(operands.table_entry())
    elif name in ("push", "pushfq", "call"):
        is_short = name == "push" and operands.width(0) == 16
        seen.append(register("rsp") - (2 if is_short else 8))
    elif name in ("pop", "popfq", "ret", "leave"):
        seen.append(register("rbp" if name == "leave" else "rsp"))
    return seen
