"""A target that is stopped under the tool's control (the tool's end of runtime/modes/debug.c)."""

import contextlib
import os
import signal
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Self

from ctaudit.execution.process_memory import ProcessMemory, Region
from ctaudit.execution.session import Outcome, Session, Target
from ctaudit.isa.cpu import Cpu
from ctaudit.model.errors import ProgramError

ROLES = ("secret", "public", "random")
_MAX_NAME = 200


class Substitute(NamedTuple):
    """A function of the runtime that is evaluated in place of one of the C library."""

    address: int
    # For one that prints, the letters of its arguments (printing.py).
    prints: str


class Debuggee:
    """It starts stopped at the first call of the harness, unless it is already `gone`.

    `options` are those of the runtime's debug mode.
    """

    def __init__(
        self, session: Session, cpu: Cpu, target: Target, snapshot: bool = False, **options: int
    ) -> None:
        self.cpu = cpu
        self.context = self.thread_pointer = self.signal = 0
        # The target's own frames lie below this address.
        self.stack_top = 0
        self.gone = self.begins_run = False
        self.outcome = Outcome()
        self._session = session
        self.posed_cpuid = session.posed_cpuid
        self._files = contextlib.ExitStack()
        options |= {"calls": target.calls, "stack_offset": target.stack_offset}
        session.send("debug", target, snapshot=int(snapshot), stops=1, **options)
        if not session.collect(self.outcome, until="dead_ends").first("dead_ends"):
            raise ProgramError(f"the target {session.explain(self.outcome)}")
        self.hooks = self._names("hooks")
        self.system_calls = {**cpu.system_calls, **self._names("system_calls")}
        self.dead_ends: list[int] = self.outcome.only("dead_ends")["addresses"]
        self.streams: list[int] = self.outcome.only("dead_ends")["streams"]
        self.allocators: set[int] = {*self.outcome.only("dead_ends")["allocators"]}
        self.random_device = bytes.fromhex(self.outcome.only("random_device")["status"])
        self.substitutes = {
            event["original"]: Substitute(event["address"], event["prints"])
            for event in self.outcome.all("substitute")
        }
        if self._wait():
            try:
                self._memory = self._files.enter_context(ProcessMemory(self.outcome.pid))
            except ProgramError:
                self.close()
                raise

    def _names(self, event: str) -> dict[int, str]:
        return {n: name for name, n in self.outcome.only(event).items() if name != "event"}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._files.close()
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
        self.stack_top = stop["stack_top"]
        return not self.gone

    def place(self) -> int:
        """The address of the instruction at which it stopped, if it was not stepping."""
        passed = len(self.cpu.breakpoint_code) if self.signal == signal.SIGTRAP else 0
        return self.cpu.program_counter(self) - passed

    def read(self, address: int, size: int) -> bytes:
        """As many of the bytes as are mapped."""
        return self._memory.read(address, size)

    def write(self, address: int, data: bytes) -> None:
        self._memory.write(address, data)

    def text(self, address: int) -> str:
        return self.read(address, _MAX_NAME).partition(b"\0")[0].decode(errors="replace")

    def regions(self) -> list[Region]:
        return self._memory.regions()

    def thread_count(self) -> int:
        return sum(1 for _ in Path(f"/proc/{self.outcome.pid}/task").iterdir())
