"""The native core. native/core.h declares it, and native/build.py makes the two files used here."""

from pathlib import Path
from typing import Any

from ctaudit.ir._core_binding import ffi as _ffi
from ctaudit.ir.primitives import Op

Pointer = Any
"""To a struct of core.h."""

ffi: Any = _ffi
lib: Any = ffi.dlopen(str(Path(__file__).with_name("_core.so")))

CODES: dict[Op, int] = {
    op: getattr(lib, f"OP_{op.name}") for op in Op if op not in (Op.OPAQUE, Op.DEFERRED)
}


def limbs(value: int, width: int) -> list[int]:
    """A constant as the operands of an instruction."""
    return [value >> low & 0xFFFFFFFF for low in range(0, width, 32)]
