"""What the cpuid instruction answers on one CPU, real or emulated."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ctaudit.ir.core import ffi, lib

CODE = b"\x0f\xa2"
# The leaves whose answer does not depend on ecx.
PLAIN_LEAVES = (0, 1, 2, 3, 5, 6, *range(0x80000000, 0x80000009))
_WITH_SUBLEAVES = (4, 7, 13)

# The bits that each level of x86-64 shows: in ecx of leaf 1, ebx of leaf 7 and ecx of 0x80000001.
# The second level has what Nehalem had, and the third what Haswell had, AES-NI among it.
_LEVEL_BITS = {
    "x86-64": ((31,), (), ()),
    "x86-64-v2": ((0, 9, 13, 19, 20, 23, 31), (), (0,)),
    "x86-64-v3": ((0, 1, 9, 12, 13, 19, 20, 22, 23, *range(25, 32)), (0, 3, 5, 8, 9), (0, 5)),
}
# The family and model of a CPU of each level. Intel's are Nocona, Nehalem and Haswell, and AMD's
# are K8, Bulldozer and Excavator.
_INTEL, _AMD = "GenuineIntel", "AuthenticAMD"
_MODELS = {
    _INTEL: {"x86-64": (15, 4), "x86-64-v2": (6, 0x1A), "x86-64-v3": (6, 0x3C)},
    _AMD: {"x86-64": (15, 4), "x86-64-v2": (0x15, 1), "x86-64-v3": (0x15, 0x60)},
}
_BRAND_LEAVES = range(0x80000002, 0x80000005)
_ALL = 0xFFFF_FFFF


def vendor_words(vendor: str) -> list[int]:
    """As ebx, ecx and edx of the first leaf."""
    ebx, edx, ecx = struct.unpack("<3I", vendor.encode())
    return [ebx, ecx, edx]


def _host_answer(leaf: int, subleaf: int) -> list[int]:
    words = ffi.new("uint32_t[4]")
    lib.host_cpuid(leaf, subleaf, words)
    return list(words)


@dataclass
class Cpuid:
    # By leaf: eax, ebx, ecx and edx for its first subleaf.
    leaves: dict[int, Sequence[int]]

    @classmethod
    def from_words(cls, words: Sequence[int]) -> Self:
        return cls({words[at]: words[at + 1 : at + 5] for at in range(0, len(words), 5)})

    def answer(self, leaf: int, subleaf: int) -> Sequence[int]:
        """What was not recorded shows no feature."""
        is_known = leaf in self.leaves and not (subleaf and leaf in _WITH_SUBLEAVES)
        return self.leaves[leaf] if is_known else (0, 0, 0, 0)

    def state_mask(self) -> int:
        """The bits of xgetbv's answer for the registers that it has: SSE's, AVX's or all."""
        has_avx, has_avx512 = self.answer(1, 0)[2] >> 28 & 1, self.answer(7, 0)[1] >> 16 & 1
        return _ALL if has_avx512 else 7 if has_avx else 3


class LevelCpuid(Cpuid):
    """This machine's answers, without the features that came after a level of x86-64.

    Code may choose by the vendor or the model too, so they name an older CPU of another vendor.
    """

    def __init__(self, level: str) -> None:
        super().__init__({})
        first, seventh, extended = (sum(1 << bit for bit in each) for each in _LEVEL_BITS[level])
        self._masks = {
            1: (_ALL, _ALL, first, _ALL),
            7: (0, seventh, 0, 0),
            0x80000001: (_ALL, _ALL, extended, _ALL),
        }
        self.vendor = _AMD if _host_answer(0, 0)[1:] == vendor_words(_INTEL) else _INTEL
        self.family, self.model = family, model = _MODELS[self.vendor][level]
        signature = max(family - 15, 0) << 20 | model >> 4 << 16
        self._signature = signature | min(family, 15) << 8 | (model & 15) << 4
        brand = struct.iter_unpack("<4I", level.encode().ljust(48, b"\0"))
        self.leaves = dict(zip(_BRAND_LEAVES, brand, strict=True))
        for leaf in 0, 0x80000000:
            self.leaves[leaf] = _host_answer(leaf, 0)[0], *vendor_words(self.vendor)

    def answer(self, leaf: int, subleaf: int) -> Sequence[int]:
        if leaf in self.leaves:
            return self.leaves[leaf]
        words = _host_answer(leaf, subleaf)
        if leaf in (1, 0x80000001):
            words[0] = self._signature
        masks = (0,) * 4 if leaf == 7 and subleaf else self._masks.get(leaf, (_ALL,) * 4)
        return [word & mask for word, mask in zip(words, masks, strict=True)]

    def is_within_host(self) -> bool:
        """Whether this machine has SSE4.2 and AVX2, as far as the level has them."""
        wanted = ((1, 2, 1 << 20), (7, 1, 1 << 5))
        return all(
            self.answer(leaf, 0)[n] & bit == self._masks[leaf][n] & bit for leaf, n, bit in wanted
        )
