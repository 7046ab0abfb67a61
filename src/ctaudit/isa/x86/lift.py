"""x86-64 code as blocks of terms."""

import re
from collections.abc import Collection

from ctaudit.isa.cpu import Block, CodeReader, Flow, UndecidedError
from ctaudit.isa.x86 import special
from ctaudit.isa.x86.builder import Builder, NotModelledError
from ctaudit.isa.x86.disassembly import Instruction, decode
from ctaudit.isa.x86.operands import Operands
from ctaudit.isa.x86.vex import lift_instruction

_MAX_INSTRUCTIONS = 64
_MAX_LENGTH = 15
# Four rotations of rdi that add up to none, then xchg rbx, rbx.
_REQUEST = bytes.fromhex("48c1c703 48c1c70d 48c1c73d 48c1c733 4887db")
_LEGACY_PREFIXES = bytes.fromhex("f0 f2 f3 26 2e 36 3e 64 65 66 67")
_EVEX, _LOCK = b"\x62", b"\xf0"
_SEGMENTS = frozenset(bytes.fromhex("26 2e 36 3e 64 65"))
_TAKES_PREFIX = {
    0xF2: re.compile(r"(cmps|scas).|crc32|j.*|call|ret"),
    0xF3: re.compile(r"(movs|stos|lods|cmps|scas).|.*cnt|adox|ret|pause|endbr64|rdssp."),
}
# With both 0x66 and REX.W: adcx, padding, and the sequences for thread-local storage.
_SIZED_TWICE = ("adcx", "nop", "call", "lea", "mov")
# VEX would run these, but without the accesses or the state that the CPU has.
_REFUSED = re.compile(r"v?maskmov(q|dqu)|x(begin|end|abort|test)|.*fs?base|enter|l(call|jmp)|retf")


def lift(read: CodeReader, address: int, stops: Collection[int]) -> Block:
    return _lift(read(address, _MAX_INSTRUCTIONS * 8), address, stops, _MAX_INSTRUCTIONS)


def _lift(code: bytes, address: int, stops: Collection[int], limit: int) -> Block:
    builder = Builder(address)
    block = builder.block
    while block.count < limit and not builder.is_finished:
        rest = code[block.end - address :]
        if block.count and (
            block.end in stops or len(rest) < len(_REQUEST) < len(code) - _MAX_LENGTH
        ):
            break
        done = block.count
        try:
            _add_instruction(builder, rest)
        except NotModelledError:
            if done:  # What comes before it can still run, and may never get that far.
                return _lift(code, address, stops, done)
            raise UndecidedError(_complaint(code, address), address) from None
    return block


def _add_instruction(builder: Builder, code: bytes) -> None:
    if code.startswith(_REQUEST):
        builder.begin_instruction(len(_REQUEST))
        special.valgrind_request(builder)
        return
    instruction = _first(code, builder.block.end)
    if instruction is None or code.lstrip(_LEGACY_PREFIXES).startswith(_EVEX):
        raise NotModelledError
    if _REFUSED.fullmatch(instruction.mnemonic) or "gs:" in instruction.operands:
        raise NotModelledError
    code = code[: instruction.size]
    if _has_doubtful_prefixes(code, instruction):
        raise NotModelledError
    builder.begin_instruction(instruction.size)
    if model := special.model_for(instruction.mnemonic, instruction.operands):
        model(builder, Operands(code, instruction.offset, builder.get))
        return
    if instruction.mnemonic.startswith("lock"):
        # There is one thread, and VEX would retry until memory is seen not to have changed.
        code = code.replace(_LOCK, b"", 1)
    is_relative = instruction.steers_control() or "ip" in instruction.operands
    effects = len(builder.block.effects)
    lift_instruction(builder, code, is_relative)
    # An address that VEX dropped would go unjudged.
    if "[" in instruction.operands and len(builder.block.effects) == effects:
        raise NotModelledError


def _has_doubtful_prefixes(code: bytes, instruction: Instruction) -> bool:
    """No compiler emits these, and Capstone, VEX and the CPUs do not all read them alike."""
    rest = code.lstrip(_LEGACY_PREFIXES)
    prefixes = set(code[: -len(rest)])
    name, repeats = instruction.mnemonic.split()[-1], prefixes & {0xF2, 0xF3}
    if len(repeats) > 1 or len(prefixes & _SEGMENTS) > 1:
        return True
    if rest[0] >> 4 == 4 and (rest[1] >> 4 == 4 or rest[1] in _LEGACY_PREFIXES):
        return True  # A REX prefix counts only if it comes last.
    if "xmm" in instruction.operands:  # One of them is then a part of the opcode.
        return bool(repeats) and 0x66 in prefixes
    if any(not _TAKES_PREFIX[prefix].fullmatch(name) for prefix in repeats):
        return True
    if 0x66 not in prefixes:
        return False
    if rest[0] >> 3 == 9:
        return name not in _SIZED_TWICE
    is_jump = name.startswith(("j", "call", "ret", "loop", "leave"))
    return is_jump or (bool(repeats) and not name.endswith(("w", "cnt", "crc32")))


def flow(read: CodeReader, address: int) -> Flow:
    code = read(address, len(_REQUEST))
    if code == _REQUEST:
        return Flow(len(code), (address + len(code),), False)
    instruction = _first(code, address)
    if instruction is None:
        return Flow(1, (), True)
    name, size = instruction.mnemonic.split()[-1], instruction.size
    after = address + size
    if name in ("ret", "ud2", "ud1", "int3", "hlt"):
        return Flow(size, (), True)
    if name.startswith(("j", "loop")):
        is_direct = instruction.operands.startswith("0x")
        destination = (int(instruction.operands, 16),) if is_direct else ()
        return Flow(size, destination if name == "jmp" else (*destination, after), True)
    if instruction.mnemonic.startswith("rep"):
        return Flow(size, (address, after), True)
    return Flow(size, (after,), name == "call")


def _first(code: bytes, address: int) -> Instruction | None:
    return next(iter(decode(code[:_MAX_LENGTH], address, 1)), None)


def _complaint(code: bytes, address: int) -> str:
    if not code:
        return f"the code jumps to {address:#x}, which is unmapped, writable or not executable"
    instruction = _first(code, address)
    return f"the instruction `{instruction or code[:8].hex(' ')}` is not modelled"
