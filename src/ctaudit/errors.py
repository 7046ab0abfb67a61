"""The faults that ctaudit reports as a message instead of a traceback."""

import difflib
import os
import traceback
from collections.abc import Iterable


class CtauditError(Exception):
    """A fault whose message tells the user what to do."""


class UsageError(CtauditError):
    """The command line or configuration asks for something that cannot be done."""


class BuildError(CtauditError):
    """A file does not compile or link."""


class ProgramError(CtauditError):
    """A built program does not start, or its server process died."""


def describe_fault(fault: Exception) -> str:
    """Words an exception that nothing expected."""
    if os.environ.get("CTAUDIT_DEBUG"):
        traceback.print_exception(fault)
    return f"a fault in ctaudit ({fault!r}); CTAUDIT_DEBUG=1 shows where"


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    """Words the error for a misspelt name, with the nearest right one."""
    choices = sorted(set(known))
    if close := difflib.get_close_matches(name, choices, n=1):
        return f"unknown {what} '{name}'; did you mean '{close[0]}'?"
    if not 0 < len(choices) <= 12:
        return f"unknown {what} '{name}'"
    return f"unknown {what} '{name}'; choose from {', '.join(choices)}"
