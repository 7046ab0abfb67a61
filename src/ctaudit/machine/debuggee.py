"""A target that is stopped under the tool's control (the tool's end of runtime/mode_debug.c)."""

import contextlib
import os
import signal
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Self

from ctaudit.machine.cpu import Cpu, UndecidedError
from ctaudit.machine.session import Outcome, Session, Target

ROLES = ("secret", "public", "random")
_MAX_NAME = 200


class Region(NamedTuple):
    start: int
    end: int
    permissions: str
    name: str


class Substitute(NamedTuple):
    """A function of the runtime that is evaluated in place of one of the C library."""

    address: int
    # For one that prints, the letters of its arguments (printing.py).
    prints: str


class Debuggee:
    """It starts stopped at the first call of the harness, unless it is already `gone`."""

    def __init__(self, session: Session, cpu: Cpu, target: Target, snapshot: bool = False) -> None:
        self.cpu = cpu
        self.context = self.thread_pointer = self.signal = 0
        self.gone = self.begins_run = False
        self.outcome = Outcome()
        self._session = session
        self._memory = -1
        session.send("debug", target, snapshot=int(snapshot), stops=1)
        session.collect(self.outcome, until="dead_ends")
        self.hooks = self._names("hooks")
        self.system_calls = {**cpu.system_calls, **self._names("system_calls")}
        self.dead_ends: list[int] = self.outcome.only("dead_ends")["addresses"]
        self.streams: list[int] = self.outcome.only("dead_ends")["streams"]
        self.substitutes = {
            event["original"]: Substitute(event["address"], event["prints"])
            for event in self.outcome.all("substitute")
        }
        if self._wait():
            try:
                self._memory = os.open(f"/proc/{self.outcome.pid}/mem", os.O_RDWR)
            except OSError as error:
                self.close()
                raise UndecidedError(f"cannot open the target's memory: {error.strerror}") from None

    def _names(self, event: str) -> dict[int, str]:
        return {n: name for name, n in self.outcome.only(event).items() if name != "event"}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._memory >= 0:
            os.close(self._memory)
        if not self.gone:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.outcome.pid, signal.SIGKILL)
            self._session.wake(self.outcome.pid)
            self._session.collect(self.outcome)

    def resume(self) -> bool:
        """Runs to the next stop. False if the process ended instead."""
        self._session.wake(self.outcome.pid)
        return self._wait()

    def _wait(self) -> bool:
        self.outcome.events.clear()
        last = self._session.collect(self.outcome, until="parked").events[-1]
        self.gone = last["event"] != "parked"
        # A target that stops itself for reasons of its own gives no context.
        stop = self.outcome.first("stopped") or defaultdict(int)
        self.signal, self.context = stop["signal"], stop["context"]
        self.thread_pointer, self.begins_run = stop["thread_pointer"], bool(stop["begins_run"])
        return not self.gone

    def place(self) -> int:
        """The address of the instruction at which it stopped, if it was not stepping."""
        passed = len(self.cpu.breakpoint_code) if self.signal == signal.SIGTRAP else 0
        return self.cpu.program_counter(self) - passed

    def read(self, address: int, size: int) -> bytes:
        """As many of the bytes as are mapped."""
        try:
            return os.pread(self._memory, size, address)
        except (OSError, OverflowError):
            return b""

    def write(self, address: int, data: bytes) -> None:
        """Code and other read-only memory too. A bad address is the target's to crash on."""
        with contextlib.suppress(OSError, OverflowError):
            os.pwrite(self._memory, data, address)

    def text(self, address: int) -> str:
        return self.read(address, _MAX_NAME).partition(b"\0")[0].decode(errors="replace")

    def regions(self) -> list[Region]:
        regions = []
        for line in Path(f"/proc/{self.outcome.pid}/maps").read_text(errors="replace").splitlines():
            span, permissions, _, _, _, *name = line.split(maxsplit=5)
            start, end = (int(number, 16) for number in span.split("-"))
            regions.append(Region(start, end, permissions, "".join(name)))
        return regions

    def thread_count(self) -> int:
        return sum(1 for _ in Path(f"/proc/{self.outcome.pid}/task").iterdir())
