"""x86-64 on Linux, through AVX2, PCLMULQDQ, AES-NI, BMI2 and ADX."""

from collections.abc import Collection
from types import MappingProxyType

from ctaudit.ir.words import Word, constant
from ctaudit.isa.cpu import Block, CodeReader, Cpu, Flow, Process, UndecidedError, Value
from ctaudit.isa.x86 import context, lift
from ctaudit.isa.x86.operands import Operands, Registers
from ctaudit.isa.x86.registers import NAMES, SLOT, WIDTHS
from ctaudit.model.results import Kind

_RETURN = b"\xc3"
# The leaves of cpuid whose answer does not depend on ecx.
_PLAIN_LEAVES = (0, 1, 2, 3, 5, 6, *range(0x80000000, 0x80000009))
_HIDDEN_FEATURES = ("AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ", "AVX512CD", "RTM")


class X86(Cpu):
    register_widths = WIDTHS
    stack_pointer = SLOT["rsp"]
    argument_registers = tuple(SLOT[name] for name in ("rdi", "rsi", "rdx", "rcx", "r8", "r9"))
    result_register = SLOT["rax"]
    preserved_registers = tuple(SLOT[name] for name in ("rbx", "rbp", "r12", "r13", "r14", "r15"))
    ambient_registers = (SLOT["fs"], SLOT["d"])
    breakpoint_code = b"\xcc"
    system_calls = MappingProxyType(
        {0: "read", 1: "write", 9: "mmap", 10: "mprotect", 11: "munmap", 12: "brk", 39: "getpid"}
        | {56: "clone", 186: "gettid", 231: "exit", 257: "openat", 318: "getrandom", 435: "clone"}
    )
    environment = MappingProxyType(
        {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=" + ",".join(f"-{name}" for name in _HIDDEN_FEATURES)}
    )

    def lift(self, read: CodeReader, address: int, stops: Collection[int]) -> Block:
        return lift.lift(read, address, stops)

    def flow(self, read: CodeReader, address: int) -> Flow:
        return lift.flow(read, address)

    def return_block(self, address: int) -> Block:
        return lift.lift(lambda *_: _RETURN, address, ())

    def registers(self, process: Process) -> list[int]:
        values = context.by_name(process)
        return [values[name] for name in NAMES]

    def program_counter(self, process: Process) -> int:
        return context.get(process, "rip")

    def set_program_counter(self, process: Process, address: int, stepping: bool) -> None:
        context.put(process, "rip", address)
        others = context.get(process, "rflags") & ~context.TRAP_FLAG
        context.put(process, "rflags", others | context.TRAP_FLAG * stepping)

    def set_result(self, process: Process, value: int) -> None:
        context.put(process, "rax", value)

    def ask(self, process: Process, site: int, first: Value, second: Value) -> int:
        is_cpuid = process.read(site, 2) == b"\x0f\xa2"
        if first in _PLAIN_LEAVES and is_cpuid:
            second = 0
        if not isinstance(first, int) or not isinstance(second, int):
            raise UndecidedError("a question to the CPU depends on the input", site)
        if is_cpuid and process.posed_cpuid:
            eax, ebx, ecx, edx = process.posed_cpuid.answer(first, second)
            return eax | edx << 32 | ecx << 64 | ebx << 96
        context.put(process, "rax", first)
        context.put(process, "rcx", second)
        self.set_program_counter(process, site, stepping=True)
        if not process.resume():
            raise UndecidedError("the CPU refused the instruction", site)
        answers = (context.get(process, name) & 0xFFFFFFFF for name in ("rax", "rdx", "rcx", "rbx"))
        return sum(answer << 32 * position for position, answer in enumerate(answers))

    def operands(self, process: Process, site: int, kind: Kind) -> tuple[int, ...]:
        """From the decoded instruction and the real registers, so that VEX has no say in it."""
        values = context.by_name(process)

        def register(name: str) -> Word:
            return constant(values[name], WIDTHS[SLOT[name]])

        def load(address: Word, width: int) -> Word:
            return constant(
                int.from_bytes(process.read(address.value, width // 8), "little"), width
            )

        operands = Operands(process.read(site, 15), site, register)
        if kind is Kind.DIVISION:
            return operands.dividend().value, operands.value(0, load).value
        if kind is Kind.LATENCY:
            return (operands.value(len(operands) - 1, load).value,)
        if kind is Kind.BRANCH:
            is_string = operands.repeat and len(operands) == 2
            return (values["rcx"],) if is_string else ()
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
