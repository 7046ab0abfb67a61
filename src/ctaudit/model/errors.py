"""The faults that ctaudit reports as a message instead of a traceback."""

import difflib
import os
import platform
import traceback
from collections.abc import Iterable, Sequence


class CtauditError(Exception):
    """A fault whose message tells the user what to do."""


class UsageError(CtauditError):
    """The command line or configuration asks for something that cannot be done."""


class BuildError(CtauditError):
    """A file does not compile or link."""


class ProgramError(CtauditError):
    """A built program does not start, or its server process died."""


def require_linux() -> None:
    """Saved results can be read on any system, but targets run only on this one."""
    if (system := platform.system()) != "Linux":
        name = "macOS" if system == "Darwin" else system
        raise UsageError(f"checks need x86-64 Linux, not {name}; use a virtual machine or CI")


def describe_fault(fault: Exception) -> str:
    """Words an exception that nothing expected."""
    if os.environ.get("CTAUDIT_DEBUG"):
        traceback.print_exception(fault)
    return f"a fault in ctaudit ({fault!r}); CTAUDIT_DEBUG=1 shows where"


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    """Words the error for a misspelt name, with the nearest right one."""
    choices = sorted(set(known))
    if close := nearest(name, choices):
        return f"unknown {what} '{name}'; did you mean '{close}'?"
    if not 0 < len(choices) <= 12:
        return f"unknown {what} '{name}'"
    return f"unknown {what} '{name}'; choose from {', '.join(choices)}"


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def is_slip(first: str, second: str) -> bool:
    """Whether two names differ only by case and one lost, added, changed or swapped character."""
    one, other = first.lower(), second.lower()
    for _ in "from the front", "from the back":
        agree = (a == b for a, b in zip(one, other, strict=False))
        shared = [*agree, False].index(False)
        one, other = one[shared:][::-1], other[shared:][::-1]
    is_swap = len(one) == 2 and one == other[::-1]
    return first != second and (is_swap or max(len(one), len(other)) <= 1)


class UndecidedError(Exception):
    """An evaluation cannot go on. The message says why, and `site` at which instruction."""

    # What the user can change.
    advice = ""

    def __init__(self, message: str, site: int | None = None) -> None:
        super().__init__(message)
        self.site = site
        # The instructions of the calls that led there, innermost first.
        self.callers: Sequence[int] = ()
        # Likewise the entries of the functions that it arose in.
        self.entries: Sequence[int] = ()


class SpentError(UndecidedError):
    """The cause is a budget."""

    advice = "check a smaller part, or raise --budget"


class ImpreciseError(UndecidedError):
    """The same, but an evaluation that keeps more terms might."""
