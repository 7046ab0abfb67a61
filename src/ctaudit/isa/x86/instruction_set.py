"""x86-64 as the provers see it."""

from collections.abc import Callable, Sequence

from ctaudit.ir.blocks import Block, Family
from ctaudit.ir.words import Word, constant
from ctaudit.isa.base import Flow, InstructionSet, Reader
from ctaudit.isa.x86 import flags, flow
from ctaudit.isa.x86.operands import Operands, Registers
from ctaudit.isa.x86.registers import SLOT, WIDTHS
from ctaudit.model.results import Kind


class X86(InstructionSet):
    register_widths = WIDTHS
    block_window = 512
    breakpoint_code = b"\xcc"
    return_code = b"\xc3"
    libraries = ("pyvex", "capstone")

    def lift(self, code: bytes, is_stop: Callable[[int], bool]) -> Block:
        # pyvex is slow to load, and code whose bytecode is stored does without it.
        from ctaudit.isa.x86.lift import lift

        return lift(code, is_stop)

    def family(self, name: str) -> tuple[Family, Sequence[int]]:
        return flags.FAMILIES[name], [64] * len(flags.Thunk._fields)

    def flow(self, read: Reader, address: int) -> Flow:
        return flow.flow(read, address)

    def revealed(
        self, read: Reader, registers: Sequence[int], site: int, kind: Kind
    ) -> tuple[int, ...]:
        """From the decoded instruction and the real registers, so that VEX has no say in it."""

        def register(name: str) -> Word:
            return constant(registers[SLOT[name]], WIDTHS[SLOT[name]])

        def load(address: Word, width: int) -> Word:
            return constant(int.from_bytes(read(address.value, width // 8), "little"), width)

        operands = Operands(read(site, 15), constant(site, 64), register)
        if kind is Kind.DIVISION:
            return operands.dividend().value, operands.value(0, load).value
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
