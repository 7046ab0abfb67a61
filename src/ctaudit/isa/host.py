"""The CPU that this machine has."""

import functools

from ctaudit.isa.cpu import Cpu


@functools.cache
def host() -> Cpu:
    """pyvex is slow to load, and a run whose answers are all cached does without it."""
    from ctaudit.isa.x86 import X86

    return X86()
