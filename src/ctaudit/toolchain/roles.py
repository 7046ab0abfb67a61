"""Which of the user's files become programs, and which are linked into each of those."""

from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path

from ctaudit.toolchain.elf import read_elf

_MARKS = ("ctaudit_secret", "ctaudit_classify", "ctaudit_random", "ct_poison")
# The number of Valgrind's request MAKE_MEM_UNDEFINED.
_MAKE_UNDEFINED = (0x4D430001).to_bytes(4, "little")


class Role(Enum):
    SHARED = auto()
    HARNESS = auto()
    # It has a main of its own, which is judged whole.
    PROGRAM = auto()
    DUDECT = auto()


def assign_roles(objects: Mapping[str, Path], has_calls: bool) -> dict[str, Role]:
    """Beside harnesses or calls, a main that marks nothing is only part of the code under test."""
    harnesses = {s for s, path in objects.items() if "ctaudit_register" in read_elf(path).undefined}
    is_alone = not harnesses and not has_calls
    return {
        source: Role.HARNESS if source in harnesses else _role(path, is_alone, has_calls)
        for source, path in objects.items()
    }


def _role(path: Path, is_alone: bool, has_calls: bool) -> Role:
    elf = read_elf(path)
    if "main" not in elf.defined or has_calls:
        return Role.SHARED
    if "dudect_main" in elf.defined | elf.undefined:
        return Role.DUDECT
    marks = any(name.startswith(_MARKS) for name in elf.undefined)
    return (
        Role.PROGRAM if is_alone or marks or _MAKE_UNDEFINED in path.read_bytes() else Role.SHARED
    )
