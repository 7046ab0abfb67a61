"""Reading a regular file, as set-up does that loads a key or a test vector before its first mark.

In the first call that set-up runs natively. Later calls are evaluated whole, so they need this
model. A file holds what it holds now, as public constants.
"""

import ctypes
import os
from pathlib import Path
from typing import NamedTuple

from ctaudit.execution.executor import CURRENT_FOLDER, Executor
from ctaudit.model.errors import UndecidedError
from ctaudit.symex.devices import Numbers, text_at
from ctaudit.symex.state import State

# Above every descriptor of the real process, and that of the random devices.
_FIRST_DESCRIPTOR = 1000
_READ_ONLY = os.O_RDONLY | os.O_CLOEXEC | os.O_NOCTTY | os.O_NONBLOCK
_LONGEST_READ = 1 << 24


class _Open(NamedTuple):
    path: Path
    offset: int = 0


class RegularFiles:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def call(self, name: str, state: State, number: Numbers) -> int | None:
        """The result of a system call, or None if it is not about such a file."""
        if state.call_count == 1 or state.in_run:
            return None
        if name == "open":
            return self._open(state, CURRENT_FOLDER, number(0), number(1))
        if name == "openat":
            return self._open(state, ctypes.c_int(number(0)).value, number(1), number(2))
        if name not in ("read", "lseek", "fstat", "newfstatat", "close"):
            return None
        files, slot = [*state.files], ctypes.c_int(number(0)).value - _FIRST_DESCRIPTOR
        file = files[slot] if 0 <= slot < len(files) else None
        if not isinstance(file, _Open):
            return None
        result = 0
        if name == "read":
            result = self._read(state, file, number(1), number(2))
            files[slot] = _Open(file.path, file.offset + result)
        elif name == "lseek":
            result = _sought(file, ctypes.c_long(number(1)).value, number(2))
            files[slot] = _Open(file.path, result)
        elif name == "close":
            files[slot] = None
        elif name == "fstat" or not text_at(state.memory, number(1)):
            state.memory.store_bytes(number(1 if name == "fstat" else 2), self._status(file))
        else:
            return None
        state.files = (*files,)
        return result

    def _open(self, state: State, folder: int, name: int, flags: int) -> int | None:
        path = Path(self._executor.file_of(folder), text_at(state.memory, name))
        # What lies in /proc would describe ctaudit's process, and not the target's.
        is_plain = os.path.isfile(path) and not path.resolve().is_relative_to("/proc")  # noqa: PTH113
        if ctypes.c_int(flags).value & ~_READ_ONLY or not is_plain or not os.access(path, os.R_OK):
            return None
        state.files += (_Open(path),)
        return _FIRST_DESCRIPTOR + len(state.files) - 1

    @staticmethod
    def _read(state: State, file: _Open, address: int, size: int) -> int:
        if size > _LONGEST_READ:
            raise UndecidedError("only reads of up to 16 MiB are modelled")
        with file.path.open("rb") as stream:
            data = os.pread(stream.fileno(), size, file.offset)
        state.memory.store_bytes(address, data)
        return len(data)

    def _status(self, file: _Open) -> bytes:
        """The kernel fills it in, as its layout differs between CPUs."""
        landmarks = self._executor.landmarks
        (fstat,) = (code for code, name in landmarks.system_calls.items() if name == "fstat")
        status = ctypes.create_string_buffer(len(landmarks.random_device))
        with file.path.open("rb") as stream:
            ctypes.CDLL(None).syscall(fstat, stream.fileno(), status)
        return status.raw


def _sought(file: _Open, distance: int, whence: int) -> int:
    starts = {os.SEEK_SET: 0, os.SEEK_CUR: file.offset, os.SEEK_END: file.path.stat().st_size}
    if whence not in starts or starts[whence] + distance < 0:
        raise UndecidedError("only an lseek that succeeds is modelled")
    return starts[whence] + distance
