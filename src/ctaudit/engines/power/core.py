"""The processor's state, and the writes to it, which are what leaks."""

from collections.abc import Callable
from typing import TypeAlias

from ctaudit.engines.power.arithmetic import field, is_zero, rotate, select, shift_signed
from ctaudit.engines.power.decode import ALWAYS, PC, Instruction, Operand, Register
from ctaudit.engines.power.memory import Memory
from ctaudit.engines.power.wires import MASK, Value, Wire
from ctaudit.model.errors import UndecidedError

# Few flags are ever read, so each is worked out only then.
Flag: TypeAlias = Callable[[], Value]


class Core:
    def __init__(self, memory: Memory, pc: int) -> None:
        self.memory = memory
        self.registers: list[Value] = [0] * PC
        self.flags: dict[str, Flag] = dict.fromkeys("nzcv", lambda: 0)
        # Of the next instruction, and of the present one.
        self.pc = self.address = pc
        # The conditions that remain of an IT block.
        self.block: list[int] = []
        # Whether the present instruction takes effect. In an IT block that may depend on input.
        self.is_active: Value = 1

    def on_write(self, register: int | None, written: Value, flipped: Value) -> None:
        """Sees each write to a register, or else to memory, with the bits that it changes."""

    def decide(self, value: Value) -> int:
        """Gives the number for a value that chooses the path."""
        if isinstance(value, Wire):
            raise UndecidedError("the path depends on input")
        return value

    def begin(self, instruction: Instruction) -> bool:
        """Steps to an instruction, and says whether any trace carries it out."""
        self.address, self.pc = instruction.address, instruction.address + instruction.size
        del self.block[:1]
        self.is_active = self.holds(instruction.condition)
        return self.is_active != 0

    def holds(self, condition: int) -> Value:
        if condition >= ALWAYS:
            return 1
        n, z, c, v = self.flags.values()
        tests: tuple[Flag, ...] = (
            *(z, c, n, v),
            lambda: c() & (z() ^ 1),
            lambda: n() ^ v() ^ 1,
            lambda: (n() ^ v() | z()) ^ 1,
        )
        return tests[condition >> 1]() ^ condition & 1

    def read(self, register: int) -> Value:
        return self.address + 4 if register == PC else self.registers[register]

    def value(self, operand: Operand) -> Value:
        if isinstance(operand, int):
            return operand & MASK
        assert isinstance(operand, Register)
        if not operand.amount:
            return self.read(operand.number)
        return self.shift(self.read(operand.number), operand.shift, operand.amount)[0]

    def shift(self, value: Value, kind: str, count: Value) -> tuple[Value, Flag]:
        """The result and its carry, for a count from 0 to 255."""
        carry = self.flags["c"]

        def unless_zero(last_out: Flag) -> Flag:
            if count == 0:
                return carry
            if isinstance(count, int):
                return lambda: last_out() & 1
            before = carry()
            return lambda: select(is_zero(count), before, last_out() & 1)

        match kind:
            case "lsl":
                return value << count & MASK, unless_zero(lambda: value >> (32 - count & MASK))
            case "lsr":
                return value >> count, unless_zero(lambda: value >> (count - 1 & 255))
            case "asr":
                result = shift_signed(value, count)
                return result, unless_zero(lambda: shift_signed(value, count - 1 & 255))
            case "ror":
                result = rotate(value, count)
                return result, unless_zero(lambda: result >> 31)
        return value >> 1 | carry() << 31, lambda: value & 1

    def write(self, register: int, value: Value) -> None:
        if register == PC:
            self.jump(value)
            return
        old, value = self.registers[register], value & MASK
        new = self.registers[register] = select(self.is_active, value, old)
        self.on_write(register, select(self.is_active, value, 0), old ^ new)

    def store(self, address: Value, size: int, value: Value) -> None:
        if isinstance(address, Wire):
            raise UndecidedError("the address of a store depends on input")
        old, value = self.memory.load(address, size), field(value, 0, 8 * size)
        new = select(self.is_active, value, old)
        self.memory.store(address, size, new)
        self.on_write(None, select(self.is_active, value, 0), old ^ new)

    def jump(self, target: Value) -> None:
        if self.decide(self.is_active):
            self.pc = self.decide(target) & ~1

    def set_flags(self, result: Value, **others: Flag) -> None:
        changed: dict[str, Flag] = {"n": lambda: result >> 31, "z": lambda: is_zero(result)}
        for name, flag in (changed | others).items():
            if isinstance(self.is_active, Wire):
                flag = _settled(select(self.is_active, flag(), self.flags[name]()))
            self.flags[name] = flag


def _settled(value: Value) -> Flag:
    return lambda: value
