"""Where VEX keeps the registers of x86-64, and the slots that the evaluator keeps them in."""

import archinfo

ARCH = archinfo.ArchAMD64()
GENERAL = ("rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", *(f"r{n}" for n in range(8, 16)))
VECTOR = tuple(f"ymm{n}" for n in range(16))
# VEX computes flags lazily, from the last operation and its operands. `d` is the direction, +-1.
_OTHER = ("cc_op", "cc_dep1", "cc_dep2", "cc_ndep", "d", "fs", "ac", "id")

NAMES = (*GENERAL, *VECTOR, *_OTHER)
SLOT = {name: slot for slot, name in enumerate(NAMES)}
WIDTHS = tuple(8 * ARCH.registers[name][1] for name in NAMES)
PROGRAM_COUNTER: int = ARCH.registers["rip"][0]
# For each byte of VEX's state, its slot and its bit position there. x87 state has none.
PLACES: dict[int, tuple[int, int]] = {
    ARCH.registers[name][0] + byte: (slot, 8 * byte)
    for name, slot in SLOT.items()
    for byte in range(WIDTHS[slot] // 8)
}
