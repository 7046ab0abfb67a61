"""Where an x86-64 instruction can go, which takes no lifter."""

from ctaudit.isa.base import Flow, Reader
from ctaudit.isa.x86.disassembly import Instruction, decode

MAX_LENGTH = 15
# A request to Valgrind: four rotations of rdi that add up to none, then xchg rbx, rbx.
REQUEST = bytes.fromhex("48c1c703 48c1c70d 48c1c73d 48c1c733 4887db")


def flow(read: Reader, address: int) -> Flow:
    code = read(address, len(REQUEST))
    if code == REQUEST:
        return Flow(len(code), (address + len(code),), False)
    instruction = first_instruction(code, address)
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


def first_instruction(code: bytes, address: int) -> Instruction | None:
    return next(iter(decode(code[:MAX_LENGTH], address, 1)), None)
