"""The registers of a process that is stopped in a signal handler, in Linux's ucontext_t."""

import struct

from ctaudit.isa.cpu import Process
from ctaudit.isa.x86 import flags
from ctaudit.isa.x86.registers import NAMES, VECTOR

_GENERAL_AT = 40
_ORDER = (
    *(f"r{n}" for n in range(8, 16)),
    "rdi",
    "rsi",
    "rbp",
    "rbx",
    "rdx",
    "rax",
    "rcx",
    "rsp",
    "rip",
    "rflags",
)
_FPU_POINTER_AT = 224
# Within the XSAVE area.
_XMM_AT, _MAGIC_AT, _IN_USE_AT, _YMM_HIGH_AT = 160, 464, 512, 576
_MAGIC = (0x46505853).to_bytes(4, "little")
_SSE_IN_USE, _AVX_IN_USE = 2, 4
_DIRECTION = 1 << 10
TRAP_FLAG = 1 << 8


def get(process: Process, name: str) -> int:
    return int.from_bytes(process.read(_address(process, name), 8), "little")


def put(process: Process, name: str, value: int) -> None:
    process.write(_address(process, name), value.to_bytes(8, "little"))


def by_name(process: Process) -> dict[str, int]:
    """All of `registers.NAMES`, with rip and rflags."""
    data = process.read(process.context + _GENERAL_AT, 8 * len(_ORDER))
    values = dict(zip(_ORDER, struct.unpack(f"<{len(_ORDER)}Q", data), strict=True))
    status = values["rflags"] & flags.STATUS
    direction = (1 << 64) - 1 if values["rflags"] & _DIRECTION else 1
    hidden = {"cc_op": flags.COPY, "cc_dep1": status, "d": direction, "fs": process.thread_pointer}
    return dict.fromkeys(NAMES, 0) | values | hidden | _vectors(process)


def fpu_area(process: Process) -> int:
    return int.from_bytes(process.read(process.context + _FPU_POINTER_AT, 8), "little")


def _vectors(process: Process) -> dict[str, int]:
    area = process.read(fpu_area(process), _YMM_HIGH_AT + 256)
    in_use = area[_IN_USE_AT] if area.startswith(_MAGIC, _MAGIC_AT) else _SSE_IN_USE

    def half(start: int, number: int, component: int) -> bytes:
        return area[start + 16 * number :][:16] if in_use & component else bytes(16)

    return {
        name: int.from_bytes(
            half(_XMM_AT, n, _SSE_IN_USE) + half(_YMM_HIGH_AT, n, _AVX_IN_USE), "little"
        )
        for n, name in enumerate(VECTOR)
    }


def _address(process: Process, name: str) -> int:
    return process.context + _GENERAL_AT + 8 * _ORDER.index(name)
