"""Another process's memory, through /proc."""

import errno
import os
from pathlib import Path
from typing import NamedTuple, Self

from ctaudit.model.errors import ProgramError

_CAUSES = (
    "a sandbox, kernel.yama.ptrace_scope above 1 or the kernel's proc_mem.force_override "
    "may forbid it"
)


class Region(NamedTuple):
    start: int
    end: int
    permissions: str
    name: str


class ProcessMemory:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        try:
            self._file = os.open(f"/proc/{pid}/mem", os.O_RDWR)
        except OSError as error:
            raise self._refusal("open", error) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        os.close(self._file)

    def read(self, address: int, size: int) -> bytes:
        """As many of the bytes as are mapped."""
        try:
            return os.pread(self._file, size, address)
        except OverflowError:
            return b""
        except OSError as error:
            if error.errno in (errno.EIO, errno.EINVAL) and not self._is_plain(address):
                return b""
            raise self._refusal("read", error) from None

    def write(self, address: int, data: bytes) -> None:
        """Code and other read-only memory too. A bad address is the target's to crash on."""
        try:
            os.pwrite(self._file, data, address)
        except (OSError, OverflowError) as error:
            if isinstance(error, OSError) and self._is_plain(address):
                raise self._refusal("write", error) from None

    def regions(self) -> list[Region]:
        regions = []
        for line in Path(f"/proc/{self._pid}/maps").read_text(errors="replace").splitlines():
            span, permissions, _, _, _, *name = line.split(maxsplit=5)
            start, end = (int(number, 16) for number in span.split("-"))
            regions.append(Region(start, end, permissions, "".join(name)))
        return regions

    def _is_plain(self, address: int) -> bool:
        """Whether the kernel would let a debugger at this address."""
        return any(
            start <= address < end and permissions.startswith("r") and permissions.endswith("p")
            for start, end, permissions, name in self.regions()
            if not name.startswith("[v")
        )

    @staticmethod
    def _refusal(action: str, error: OSError) -> ProgramError:
        return ProgramError(f"cannot {action} /proc/PID/mem ({error.strerror}); {_CAUSES}")
