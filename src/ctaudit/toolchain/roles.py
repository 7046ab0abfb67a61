"""Which of the user's files become programs, and which are linked into each of those."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from pathlib import Path

from ctaudit.binary.elf import read_elf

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
    mains = {s for s, path in objects.items() if "main" in read_elf(path).exported}
    helpers = [path for source, path in objects.items() if source not in harnesses | mains]
    roles = dict.fromkeys(objects, Role.SHARED)
    if not has_calls:
        roles |= {source: _role(_reached(objects[source], helpers), is_alone) for source in mains}
    return roles | dict.fromkeys(harnesses, Role.HARNESS)


def _reached(start: Path, helpers: Sequence[Path]) -> list[Path]:
    """An object and those that it needs, since a main may leave its marks to another file."""
    reached = [start]
    for path in reached:
        needs = read_elf(path).undefined
        reached += [h for h in helpers if h not in reached and needs & read_elf(h).exported]
    return reached


def _role(program: Sequence[Path], is_alone: bool) -> Role:
    names = {name for elf in map(read_elf, program) for name in elf.defined | elf.undefined}
    if "dudect_main" in names:
        return Role.DUDECT
    is_marked = any(name.startswith(_MARKS) for name in names) or any(
        _MAKE_UNDEFINED in path.read_bytes() for path in program
    )
    return Role.PROGRAM if is_alone or is_marked else Role.SHARED
