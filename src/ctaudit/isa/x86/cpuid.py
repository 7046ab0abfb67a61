"""What the cpuid instruction answers on one CPU, real or emulated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

CODE = b"\x0f\xa2"
# The leaves whose answer does not depend on ecx.
PLAIN_LEAVES = (0, 1, 2, 3, 5, 6, *range(0x80000000, 0x80000009))
_WITH_SUBLEAVES = (4, 7, 13)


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
