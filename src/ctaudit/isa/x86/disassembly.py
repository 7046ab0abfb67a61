"""Single x86-64 instructions, decoded by Capstone."""

import functools
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from ctaudit.binary.elf import Elf, Symbol
from ctaudit.binary.unwinding import start_before

_HARDWARE_RANDOM = re.compile(rb"\x0f\xc7[\xf0-\xff]")
# No instruction starts with ff ff, so before those bytes this is part of a call's distance.
_CPUID = re.compile(rb"\x0f\xa2(?!\xff\xff)|\x0f\x01\xd0")
# The runtime's own are followed by its no-op or a breakpoint. Before 00 00 or ff ff, these bytes
# are part of a number.
_SYSTEM_CALL = re.compile(rb"\x0f\x05(?!\x0f\x1f\x80ctad|\xcc|\0\0|\xff\xff)")
# read, pread64, readv, preadv and getrandom.
_DRAWING_CALLS = (0, 17, 19, 295, 318)
_SANITIZER = re.compile("__(sanitizer|msan|interceptor)")
# The mnemonics of an instruction that is too new for Capstone, and of a byte that starts none.
NEWER, _DATA = "(newer)", "(data)"
PREFIXES = rb"[\x26\x2e\x36\x3e\x64-\x67\xf0\xf2\xf3]*"
# Such an instruction up to its ModRM byte: VEX, EVEX or an escape, and then the opcode.
_NEWER_OPCODE = re.compile(
    PREFIXES + rb"(\xc5.|\xc4..|\x62...|[\x40-\x4f]?\x0f[\x38\x3a]?).", re.DOTALL
)
# The third map of opcodes has an immediate byte.
_THIRD_MAP = re.compile(rb".?\x0f\x3a|[\xc4\x62][%s]" % re.escape(bytes(range(3, 256, 8))))
_SWEPT_AT_ONCE, _RUN_UP = 4096, 96


class Instruction(NamedTuple):
    offset: int
    size: int
    mnemonic: str
    operands: str

    def __str__(self) -> str:
        return f"{self.mnemonic} {self.operands}".strip()

    def steers_control(self) -> bool:
        name = self.mnemonic.removeprefix("notrack ").removeprefix("bnd ")
        return name.startswith(("j", "call", "ret", "loop", "rep"))

    def is_call(self) -> bool:
        return self.mnemonic.endswith("call")

    def repeats(self) -> bool:
        return self.mnemonic.startswith("rep")

    def destination(self) -> int | None:
        is_direct = self.steers_control() and self.operands.startswith("0x")
        return int(self.operands, 16) if is_direct else None

    def pointer(self) -> int | None:
        found = re.fullmatch(r"qword ptr \[rip ([+-]) (\w+)\]", self.operands)
        if not (found and self.steers_control()):
            return None
        return self.offset + self.size + int(found[1] + found[2], 0)

    def accesses_memory(self) -> bool:
        implied = self.mnemonic.startswith(("push", "pop", "leave", "xlat", "maskmov", "vmaskmov"))
        return (implied and self.mnemonic != "popcnt") or "[" in self.operands


@functools.cache
def _decoder(bits: int = 64) -> Any:
    import capstone  # It is slow to load, and a proof from stored bytecode decodes nothing.

    return capstone.Cs(capstone.CS_ARCH_X86, getattr(capstone, f"CS_MODE_{bits}"))


def decode(code: bytes, offset: int, count: int = 0) -> list[Instruction]:
    return [Instruction(*fields) for fields in _decoder().disasm_lite(code, offset, count)]


def sweep(code: bytes, offset: int, bits: int = 64) -> Iterator[Instruction]:
    """Unlike `decode`, it goes on past what Capstone does not know."""
    decoded, at = _decoder(bits).disasm_lite, 0
    while at < len(code):
        known = [*decoded(code[at : at + _SWEPT_AT_ONCE], offset + at)]
        if not known:
            size = _newer_size(code[at : at + 15], bits)
            known = [(offset + at, size or 1, NEWER if size else _DATA, "")]
        yield from map(Instruction._make, known)
        at = sum(known[-1][:2]) - offset


def _newer_size(code: bytes, bits: int) -> int:
    """It is 0 if no instruction starts so. Its operands are as long as those of an `add`."""
    if opcode := _NEWER_OPCODE.match(code):
        for _, size, *_ in _decoder(bits).disasm_lite(b"\x03" + code[opcode.end() :], 0, 1):
            return opcode.end() + int(size) - 1 + bool(_THIRD_MAP.match(opcode[1]))
    return 0


@functools.lru_cache(maxsize=128)
def hardware_random_sites(elf: Elf) -> list[int]:
    """The offsets of rdrand and rdseed instructions."""
    return _sites(elf, _HARDWARE_RANDOM, ("rdrand", "rdseed"))


@functools.lru_cache(maxsize=128)
def system_call_sites(elf: Elf, ignored: frozenset[tuple[str, int]] = frozenset()) -> list[int]:
    """Those that may ask for random bytes, outside the functions of these names and sizes."""

    def is_ignored(function: Symbol) -> bool:
        return (function.name, function.size) in ignored or bool(_SANITIZER.search(function.name))

    sites = _sites(elf, _SYSTEM_CALL, ("syscall",), is_ignored)
    return [site for site in sites if elf.code_at(site, 1) == b"\x0f" and _may_draw(elf, site)]


def _may_draw(elf: Elf, site: int) -> bool:
    """A trap kills code that has blocked its signal, so a call that is plainly another has none."""
    before = _covering_instruction(elf, site - 1, floor=0)
    loads = before and re.fullmatch(r"mov [er]ax, (\d+|0x\w+)", str(before))
    return not loads or int(loads[1], 0) in _DRAWING_CALLS


@functools.lru_cache(maxsize=128)
def cpuid_sites(elf: Elf, ignored: frozenset[str] = frozenset()) -> list[int]:
    """With xgetbv. Not in these functions, nor those that the runtime marks with a prefix."""
    sites = _sites(elf, _CPUID, ("cpuid", "xgetbv"), lambda function: function.name in ignored)
    return [site for site in sites if elf.code_at(site, 1) == b"\x0f"]


def _sites(
    elf: Elf,
    opcode: re.Pattern[bytes],
    mnemonics: tuple[str, ...],
    is_ignored: Callable[[Symbol], bool] = lambda _: False,
) -> list[int]:
    sites = (
        _covering_instruction(elf, start + found.start(), start)
        for start, code in elf.code_segments()
        for found in opcode.finditer(code)
        if not (function := elf.function_at(start + found.start())) or not is_ignored(function)
    )
    return [site.offset for site in sites if site and site.mnemonic in mnemonics]


def _entry_near(elf: Elf, offset: int) -> int | None:
    """The start of a function without a symbol, if it lies within the run-up. Data may precede."""
    start = start_before(elf, offset)
    return start if start is not None and offset - start < _RUN_UP else None


def _covering_instruction(elf: Elf, offset: int, floor: int) -> Instruction | None:
    """The bytes may be the middle of another instruction, or data, so decode up to them."""
    function = elf.function_at(offset)
    entry = function.start if function else _entry_near(elf, offset)
    # Without one, rely on x86 decoding falling into step, and take the majority. Until it has done
    # so, bytes that are no instruction are no sign of data.
    in_step = offset - _RUN_UP if entry is None else entry
    starts = [max(in_step - n, floor) for n in range(48, 55)] if entry is None else [entry]
    reached = [
        instruction
        for start in starts
        for instruction in takewhile(
            lambda each: each.mnemonic != _DATA or each.offset < in_step,
            sweep(elf.code_at(start, offset - start + 15), start),
        )
        if instruction.offset <= offset < instruction.offset + instruction.size
    ]
    return next((i for i in reached if 2 * reached.count(i) > len(starts)), None)
