"""How Unicorn plays each CPU, and where it keeps the registers that the provers know by slot."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import unicorn
from unicorn import arm64_const, arm_const, riscv_const, x86_const

from ctaudit.binary.elf import Elf
from ctaudit.execution.emulated.features import features_of, id_register_sites, isa_register_sites
from ctaudit.isa.arm_flags import unpacked
from ctaudit.isa.cpus import cpu_named
from ctaudit.isa.x86 import flags
from ctaudit.isa.x86.cpuid import vendor_words
from ctaudit.model.cpus import family

_TRANSLATION_BYTES = 1 << 26
# Bits 5 to 11 of an `mrs`. The first register says that user and kernel code are AArch64.
_PFR0, _ISAR0 = 0x20, 0x30
# Unicorn's model is one of Intel's, so the older CPU has the other vendor's name.
_FIRST_ATHLON = 0x612


class Core(ABC):
    # The interrupts that a system call raises, and the registers of its number and arguments.
    call_interrupts: Sequence[int]
    call_registers: Sequence[str]
    call_result: str
    # That of an undefined instruction, where a program can catch it.
    illegal_interrupt: int | None = None

    def __init__(self, name: str, architecture: int, mode: int, model: int | None = None) -> None:
        self.name, self.cpu, self.features = name, cpu_named(name), features_of(name)
        self.emulator = unicorn.Uc(architecture, mode)
        if model is not None:
            self.emulator.ctl_set_cpu_model(model)
        self.emulator.ctl_set_tcg_buffer_size(_TRANSLATION_BYTES)
        names = self.cpu.isa.registers.names
        self._numbers = {name: n for name in (*names, "pc") if (n := self._number(name))}

    @abstractmethod
    def _number(self, name: str) -> int | None:
        """Unicorn's number for a register, if it has the very same one."""

    def _others(self) -> Mapping[str, int]:
        return {}

    def get(self, name: str) -> int:
        return int(self.emulator.reg_read(self._numbers[name]))

    def put(self, register: str | int, value: int) -> None:
        name = register if isinstance(register, str) else self.cpu.isa.registers.names[register]
        self.emulator.reg_write(self._numbers[name], value % (1 << self.cpu.abi.word_width))

    def by_slot(self) -> list[int]:
        others, known = self._others(), self._numbers
        return [
            self.get(name) if name in known else others.get(name, 0)
            for name in self.cpu.isa.registers.names
        ]

    def general(self) -> list[int]:
        """The same, but quicker, with 0 for all that no return address can be in."""
        abi, registers = self.cpu.abi, self.cpu.isa.registers
        values = [0] * len(registers.names)
        for slot in abi.stack_pointer, abi.link_register or 0, *abi.preserved:
            if registers.widths[slot] <= 64 and (name := registers.names[slot]) in self._numbers:
                values[slot] = self.get(name)
        return values

    def set_thread_pointer(self, address: int) -> None:
        """Where a program has no register for it, it has no use for it."""
        return

    def show_features(self, elf: Elf) -> None:
        """Answers the instructions that ask for them, where Unicorn's model has others."""
        return


class _AArch64(Core):
    call_interrupts, call_result, illegal_interrupt = (2,), "x0", 1
    call_registers = ("x8", *(f"x{n}" for n in range(6)))

    def __init__(self, name: str) -> None:
        model = arm64_const.UC_CPU_ARM64_MAX
        super().__init__(name, unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM, model)

    def _number(self, name: str) -> int | None:
        return getattr(arm64_const, f"UC_ARM64_REG_{name.upper().replace('V', 'Q')}", None)

    def _others(self) -> Mapping[str, int]:
        return unpacked(self.emulator.reg_read(arm64_const.UC_ARM64_REG_NZCV) >> 28)

    def show_features(self, elf: Elf) -> None:
        for site in id_register_sites(elf):
            self.emulator.hook_add(unicorn.UC_HOOK_CODE, self._read_id_register, None, site, site)

    def _read_id_register(self, emulator: unicorn.Uc, site: int, _size: int, _data: None) -> None:
        word = int.from_bytes(emulator.mem_read(site, 4), "little")
        values = {_PFR0: 0x11, _ISAR0: self.features.attributes}
        if (register := f"x{word & 31}") in self._numbers:
            self.put(register, values.get(word >> 5 & 0x7F, 0))
        self.put("pc", site + 4)


class _CortexM(Core):
    call_interrupts, call_result = (2,), "r0"
    call_registers = ("r7", *(f"r{n}" for n in range(6)))

    def __init__(self, name: str) -> None:
        model = getattr(arm_const, f"UC_CPU_ARM_{name.upper().replace('-', '_')}")
        # The model makes it a Cortex-M. UC_MODE_MCLASS would replace that with the Cortex-M33.
        super().__init__(name, unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB, model)

    def _number(self, name: str) -> int | None:
        return getattr(arm_const, f"UC_ARM_REG_{name.upper()}", None)

    def _others(self) -> Mapping[str, int]:
        status = self.emulator.reg_read(arm_const.UC_ARM_REG_CPSR)
        return unpacked(status >> 28) | {"q": status >> 27 & 1, "ge": status >> 16 & 15}


class _RiscV(Core):
    call_interrupts, call_result = (8, 11), "a0"
    call_registers = ("a7", *(f"a{n}" for n in range(6)))

    def __init__(self, name: str) -> None:
        mode = unicorn.UC_MODE_RISCV64 if name.startswith("rv64") else unicorn.UC_MODE_RISCV32
        super().__init__(name, unicorn.UC_ARCH_RISCV, mode)

    def _number(self, name: str) -> int | None:
        return int(getattr(riscv_const, f"UC_RISCV_REG_{name.upper()}"))

    def set_thread_pointer(self, address: int) -> None:
        self.put("tp", address)

    def show_features(self, elf: Elf) -> None:
        for site in isa_register_sites(elf):
            self.emulator.hook_add(unicorn.UC_HOOK_CODE, self._read_isa_register, None, site, site)

    def _read_isa_register(self, emulator: unicorn.Uc, site: int, _size: int, _data: None) -> None:
        """It has a bit for each letter of the name, and the size of a word at its top."""
        width, word = self.cpu.abi.word_width, int.from_bytes(emulator.mem_read(site, 4), "little")
        letters = sum(1 << ord(letter) - ord("a") for letter in self.name[4:])
        if register := word >> 7 & 31:
            number = riscv_const.UC_RISCV_REG_X0 + register
            emulator.reg_write(number, width // 32 << width - 2 | letters)
        self.put("pc", site + 4)


class _I686(Core):
    call_interrupts, call_result, illegal_interrupt = (0x80,), "rax", 6
    call_registers = ("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp")
    # The table of segments, and the entry in it that Linux gives a thread.
    _TABLE, THREAD_ENTRY = 0xC000_0000, 6
    _thread_pointer = 0

    def __init__(self, name: str) -> None:
        model = x86_const.UC_CPU_X86_WESTMERE
        super().__init__(name, unicorn.UC_ARCH_X86, unicorn.UC_MODE_32, model)
        self.emulator.mem_map(self._TABLE, 4096)
        self.emulator.reg_write(x86_const.UC_X86_REG_GDTR, (0, self._TABLE, 4095, 0))
        # Without a segment of its own, the stack would have 16 bits once any other is loaded.
        self._describe(1, 0, privilege=0)
        self.emulator.reg_write(x86_const.UC_X86_REG_SS, 8)
        # Linux turns SSE on, and starts a process with the floating-point exceptions masked.
        self.emulator.reg_write(x86_const.UC_X86_REG_CR4, 0x600)
        self.emulator.reg_write(x86_const.UC_X86_REG_MXCSR, 0x1F80)
        self.emulator.reg_write(x86_const.UC_X86_REG_FPCW, 0x37F)

    def _number(self, name: str) -> int | None:
        if name.startswith("ymm"):
            return getattr(x86_const, f"UC_X86_REG_XMM{name[3:]}") if int(name[3:]) < 8 else None
        if name == "pc":
            return int(x86_const.UC_X86_REG_EIP)
        is_general = name[0] == "r" and name.isalpha()
        return getattr(x86_const, f"UC_X86_REG_E{name[1:].upper()}") if is_general else None

    def _others(self) -> Mapping[str, int]:
        status = self.emulator.reg_read(x86_const.UC_X86_REG_EFLAGS)
        modes = self.emulator.reg_read(x86_const.UC_X86_REG_MXCSR)
        control = self.emulator.reg_read(x86_const.UC_X86_REG_FPCW)
        return flags.slots_of(status, modes) | {"fs": self._thread_pointer, "x87_control": control}

    def show_features(self, elf: Elf) -> None:
        if self.features.only_edx is not None:
            cpuid = x86_const.UC_X86_INS_CPUID
            self.emulator.hook_add(unicorn.UC_HOOK_INSN, self._answer_cpuid, aux1=cpuid)

    def _answer_cpuid(self, _emulator: unicorn.Uc, _data: None) -> bool:
        """Returns True, so that Unicorn gives no answer of its own."""
        answers = {
            0: (1, *vendor_words("AuthenticAMD")),
            1: (_FIRST_ATHLON, 0, 0, self.features.only_edx or 0),
        }
        for name, word in zip("abcd", answers.get(self.get("rax"), (0,) * 4), strict=True):
            self.put(f"r{name}x", word)
        return True

    def set_thread_pointer(self, address: int) -> None:
        self._describe(self.THREAD_ENTRY, address, privilege=3)
        self._thread_pointer = address

    def _describe(self, entry: int, base: int, privilege: int) -> None:
        """Makes an entry of the table a segment of 4 GiB of writable data."""
        low, middle, high = base & 0xFFFF, base >> 16 & 0xFF, base >> 24
        fields = struct.pack("<HHBBBB", 0xFFFF, low, middle, 0x93 | privilege << 5, 0xCF, high)
        self.emulator.mem_write(self._TABLE + 8 * entry, fields)


THREAD_ENTRY = _I686.THREAD_ENTRY


def new_core(name: str) -> Core:
    if name.startswith("rv"):
        return _RiscV(name)
    return {"aarch64": _AArch64, "i686": _I686}.get(family(name), _CortexM)(name)
