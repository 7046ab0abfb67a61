"""The system calls around reading /dev/urandom or /dev/random.

The runtime turns the read itself into a secret input (runtime/core/entropy.c). What is left to
model is opening the device, asking about it and closing it.
"""

import errno
import os
import stat
from collections.abc import Callable

from ctaudit.execution.executor import Executor
from ctaudit.ir.words import Value
from ctaudit.model.errors import UndecidedError
from ctaudit.symex.memory import Memory

# Every such device that the evaluation opens gets this descriptor, as reading one leaves no state.
_DESCRIPTOR = 999
_RANDOM_DEVICES = (os.makedev(1, 8), os.makedev(1, 9))
_LONGEST_PATH = 4096

Numbers = Callable[[int], int]


class RandomDevices:
    """Each method gets the path's memory, and the call's arguments by position."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def open(self, memory: Memory, number: Numbers) -> Value:
        self._require_device(text_at(memory, number(0)))
        return _DESCRIPTOR

    def openat(self, memory: Memory, number: Numbers) -> Value:
        return self.open(memory, lambda position: number(position + 1))

    def close(self, memory: Memory, number: Numbers) -> Value:
        return 0

    def fstat(self, memory: Memory, number: Numbers) -> Value:
        self._require_open(number(0))
        return self._describe(memory, number(1))

    def newfstatat(self, memory: Memory, number: Numbers) -> Value:
        if path := text_at(memory, number(1)):
            self._require_device(path)
        else:
            self._require_open(number(0))
        return self._describe(memory, number(2))

    def ioctl(self, memory: Memory, number: Numbers) -> Value:
        """The C library asks whether it is a terminal."""
        self._require_open(number(0))
        return -errno.EINVAL % (1 << self._executor.cpu.abi.word_width)

    def fcntl(self, memory: Memory, number: Numbers) -> Value:
        self._require_open(number(0))
        return 0

    lseek = fcntl

    def poll(self, memory: Memory, number: Numbers) -> Value:
        """A device is always ready for what is asked."""
        for entry in range(number(0), number(0) + 8 * number(1), 8):
            descriptor = memory.load(entry, 4)
            self._require_open(descriptor if isinstance(descriptor, int) else -1)
            memory.store(entry + 6, memory.load(entry + 4, 2), 2)
        return number(1)

    def _describe(self, memory: Memory, address: int) -> Value:
        memory.store_bytes(address, self._executor.landmarks.random_device)
        return 0

    def _require_open(self, descriptor: int) -> None:
        if descriptor & 0xFFFFFFFF != _DESCRIPTOR:
            self._require_device(self._executor.file_of(descriptor & 0xFFFFFFFF))

    @staticmethod
    def _require_device(path: str) -> None:
        try:
            status = os.stat(path) if path.startswith("/") else None  # noqa: PTH116
        except OSError:
            status = None
        if not status or not stat.S_ISCHR(status.st_mode) or status.st_rdev not in _RANDOM_DEVICES:
            raise UndecidedError(
                "files other than /dev/urandom are not modelled (use them before the first input)"
            )


def text_at(memory: Memory, address: int) -> str:
    text = bytearray()
    while len(text) < _LONGEST_PATH and (byte := memory.load(address + len(text), 1)) != 0:
        if not isinstance(byte, int):
            raise UndecidedError("the name of a file depends on the input")
        text.append(byte)
    return os.fsdecode(bytes(text))
