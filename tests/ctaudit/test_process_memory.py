"""A refusal by the kernel is told from an address that is not mapped."""

import ctypes
import errno
import os

import pytest

from ctaudit.execution.process_memory import ProcessMemory
from ctaudit.model.errors import ProgramError


def test_an_unmapped_address_reads_as_nothing():
    with ProcessMemory(os.getpid()) as memory:
        assert memory.read(8, 8) == b""
        memory.write(8, b"x")


@pytest.mark.parametrize(("call", "action"), [("pread", "read"), ("pwrite", "write")])
def test_a_refusal_names_its_cause(monkeypatch, call, action):
    def refuse(*_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    buffer = ctypes.create_string_buffer(8)
    with ProcessMemory(os.getpid()) as memory:
        monkeypatch.setattr(os, call, refuse)
        with pytest.raises(ProgramError, match=f"cannot {action} /proc/PID/mem.*force_override"):
            getattr(memory, action)(ctypes.addressof(buffer), 8 if action == "read" else b"x")
