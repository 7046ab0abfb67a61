"""x86-64 on Linux, through AVX2, PCLMULQDQ, AES-NI, BMI2 and ADX."""

from collections.abc import Collection
from types import MappingProxyType

from ctaudit.logic.words import Word, constant
from ctaudit.machine.cpu import Block, CodeReader, Cpu, Flow, Process, UndecidedError, Value
from ctaudit.machine.x86 import context, lift
from ctaudit.machine.x86.operands import Operands
from ctaudit.machine.x86.registers import NAMES, SLOT, WIDTHS
from ctaudit.results import Kind

_RETURN = b"\xc3"
# The leaves of cpuid whose answer does not depend on ecx.
_PLAIN_LEAVES = (0, 1, 2, 3, 5, 6, *range(0x80000000, 0x80000009))
_HIDDEN_FEATURES = ("AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ", "AVX512CD", "RTM")


class X86(Cpu):
    register_widths = WIDTHS
    stack_pointer = SLOT["rsp"]
    argument_registers = tuple(SLOT[name] for name in ("rdi", "rsi", "rdx", "rcx", "r8", "r9"))
    result_register = SLOT["rax"]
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
        if first in _PLAIN_LEAVES and process.read(site, 2) == b"\x0f\xa2":
            second = 0
        if not isinstance(first, int) or not isinstance(second, int):
            raise UndecidedError("a question to the CPU depends on the input", site)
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
        name = operands.mnemonic.split()[-1]
        if kind is Kind.DIVISION:
            width = operands.width(0)
            high = register("rax").bits(8, 8) if width == 8 else register("rdx").bits(0, width)
            dividend = high.value << width | register("rax").bits(0, width).value
            return dividend, operands.value(0, load).value
        if kind is Kind.BRANCH:
            return (values["rcx"],) if operands.mnemonic.startswith("rep") and name != "ret" else ()
        memory = [index for index in range(len(operands)) if operands.is_memory(index)]
        seen = [address.value for index in memory for address in operands.addresses(index)]
        if "maskmov" in name or "gather" in name:
            mask = operands.value(2 if "gather" in name else 1, load)
            lanes = mask.lanes(64 if name.endswith(("q", "pd")) else 32)
            seen.append(sum(lane.bit(-1).value << n for n, lane in enumerate(lanes)))
        elif name in ("bt", "bts", "btr", "btc") and operands.is_register(1):
            seen[0] += operands.value(1, load).sext(64).sar(3).value
        elif name == "syscall":
            seen += [values[argument] for argument in ("rdi", "rsi", "rdx")]
        elif name.startswith("xlat"):
            seen.append(values["rbx"] + (values["rax"] & 0xFF))
        elif name in ("push", "pop", "call", "ret", "leave"):
            seen.append(values["rbp" if name == "leave" else "rsp"])
        return tuple(seen)
