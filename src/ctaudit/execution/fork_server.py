"""The tool's end of the conversation with a program's fork server (runtime/core/server.c)."""

import contextlib
import json
import os
import select
import signal
import socket
import struct
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from ctaudit.binary.address_space import Module
from ctaudit.binary.elf import read_elf
from ctaudit.execution import posing
from ctaudit.execution.early import secret_ranges
from ctaudit.execution.session import Event, Outcome, Session, StandIn, Style, Target, signal_name
from ctaudit.isa.x86.cpuid import Cpuid
from ctaudit.isa.x86.disassembly import cpuid_sites, hardware_random_sites, system_call_sites
from ctaudit.model.cpus import X86_LEVELS
from ctaudit.model.errors import ProgramError
from ctaudit.toolchain.c_library import library_functions
from ctaudit.toolchain.program import Executable

_OUTPUT_TAIL = 600
_THREAD_EXIT_SECONDS = 0.5


class ForkServer(Session):
    """A running program. `launcher` goes before it on the command line, as Valgrind does.

    It inherits `descriptors`. With `posed_cpuid`, its code gets those answers from cpuid. If it
    `is_lifted`, its C library chooses only instructions that the provers know.
    """

    def __init__(
        self,
        program: Executable,
        patience: float,
        launcher: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
        descriptors: Sequence[int] = (),
        posed_cpuid: Cpuid | None = None,
        is_lifted: bool = False,
    ) -> None:
        super().__init__(program)
        self.cpuid = Cpuid({})
        self.posed_cpuid = posed_cpuid or posing.cpuid_of(program.cpu)
        environment = posing.with_settings(environment or {}, program, is_lifted, self.posed_cpuid)
        self._files = contextlib.ExitStack()
        if program.cpu in X86_LEVELS:
            environment |= self._files.enter_context(posing.listed_features(program.cpu))
        # The addresses of the system calls at which the runtime serves random bytes as an input.
        self.trapped_calls: set[int] = set()
        # Every replay sees this as the time of day.
        self.start_time = int(time.time())
        self._patience = patience
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._output = b""
        self._channel, theirs = socket.socketpair()
        self.their_channel = theirs.fileno()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [*launcher, program.path],
                    cwd=program.folder,
                    env={
                        **os.environ,
                        **environment,
                        "CTAUDIT_CHANNEL": str(theirs.fileno()),
                        "LD_BIND_NOW": "1",
                        # A backtrace would push a panic's message out of the output that is kept.
                        "RUST_BACKTRACE": "0",
                    },
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    pass_fds=[theirs.fileno(), *descriptors],
                    start_new_session=True,
                )
            except OSError as error:
                self._channel.close()
                self._files.close()
                raise ProgramError(f"the program does not start: {error.strerror}") from None
        try:
            self._read_description()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """The server's children die with it."""
        self._process.kill()
        self._process.wait()
        self._channel.close()
        self._files.close()
        if self._process.stdout:
            self._process.stdout.close()

    def run(self, mode: str, target: Target, **options: int | str) -> Outcome:
        self.send(mode, target, **options)
        return self.collect(Outcome())

    def send(self, mode: str, target: Target, **options: int | str) -> None:
        self._command(
            mode, str(target.index), *(f"{key}={value}" for key, value in options.items())
        )

    def wake(self, pid: int) -> None:
        """Lets a child go on that has stopped itself."""
        self._command("wake", str(pid))

    def _command(self, *words: str) -> None:
        self._output = b""
        try:
            self._channel.sendall(" ".join(words).encode() + b"\n")
        except OSError:
            raise self._death("the program ended unasked") from None

    def collect(self, outcome: Outcome, until: str = "ended") -> Outcome:
        """Adds events up to one called `until`, or to the end of the command."""
        deadline = time.monotonic() + self._patience
        while True:
            event = self._next_event(deadline)
            if event is None:
                if outcome.hung_after is not None or not outcome.pid:
                    raise self._death("the program stopped answering")
                outcome.hung_after = self._patience
                with contextlib.suppress(ProcessLookupError):
                    os.kill(outcome.pid, signal.SIGKILL)
            elif event["event"] == "started":
                outcome.pid = event["pid"]
            else:
                outcome.events.append(event)
                if event["event"] in (until, "ended"):
                    outcome.status = event.get("status", 0)
                    outcome.output = self._output.decode(errors="replace").strip()
                    return outcome
            deadline = time.monotonic() + self._patience

    def _read_description(self) -> None:
        deadline = time.monotonic() + max(self._patience, 20)
        while event := self._next_event(deadline):
            if event["event"] == "target":
                name = event["name"] + (f"/{event['value']}" if "value" in event else "")
                place = event["file"], event["line"], event["body"], Style(event["style"])
                self.targets.append(Target(len(self.targets), name, *place))
            elif event["event"] == "stand_in":
                self.stand_ins.append(StandIn(*event["fields"]))
            elif event["event"] == "failed":
                raise ProgramError(": ".join(filter(None, (event["cause"], event["detail"]))))
            elif event["event"] == "cpu":
                self.cpu_features = event["features"].split()
                self.cpuid = Cpuid.from_words(event["cpuid"])
            elif event["event"] == "ready":
                self._refuse_threads()
                self.cpu_features += posing.overrides(m.path for m in self.locator.modules)
                return
        raise self._death("the program hung before its first target")

    def _refuse_threads(self) -> None:
        """The kernel may still list a thread for a moment after it has been joined."""
        deadline = time.monotonic() + _THREAD_EXIT_SECONDS
        while psutil.Process(self._process.pid).num_threads() > 1:
            if time.monotonic() > deadline:
                raise ProgramError(
                    "the program starts threads before its targets, as Go's runtime does; each "
                    "target runs in a fork, which would lack them. Start them in the target"
                )
            time.sleep(0.005)

    def _next_event(self, deadline: float) -> Event | None:
        while self._lines or self._receive(deadline):
            try:
                event: Event = json.loads(self._lines.popleft().decode(errors="replace"))
            except ValueError:
                continue  # Cut short by the death of its sender, which is reported next.
            answer = self._answer(event)
            if answer is None:
                return event
            with contextlib.suppress(OSError):  # Its sender's death is reported next.
                self._channel.sendall(struct.pack(f"<{1 + len(answer)}Q", len(answer), *answer))
        return None

    def _answer(self, event: Event) -> Sequence[int] | None:
        """The words that the runtime waits for, if the event is a question."""
        if event["event"] == "module":
            return self._add_module(event)
        if event["event"] == "unlinked_module":
            path = self.program.folder / (event["path"] or self.program.path)
            return cpuid_sites(read_elf(path)) if posing.is_posed(path) else []
        if event["event"] == "cpuid" and self.posed_cpuid:
            return self.posed_cpuid.answer(event["leaf"], event["subleaf"])
        if event["event"] == "xgetbv" and self.posed_cpuid:
            return [self.posed_cpuid.state_mask()]
        if event["event"] == "replace_file":
            return [1] * posing.may_read_list(module.path for module in self.locator.modules)
        if event["event"] == "lacked":
            latest = {module.start: module for module in self.locator.modules}
            return [*posing.lacked_addresses(self.program, (latest[at] for at in event["modules"]))]
        if event["event"] == "compare":
            found = secret_ranges(
                event["pid"], event["copies"], event["frame"], event["live_stack"]
            )
            return [word for each in found for word in (each.start, len(each))]
        return None

    def _add_module(self, event: Event) -> list[int]:
        """Returns the offsets of the instructions that are to trap."""
        path = self.program.folder / (event["path"] or self.program.path)
        module = Module(Path(path), event["base"], event["start"], event["end"])
        # Another target may have loaded another library there, and the latest counts.
        self.locator.modules = [*(m for m in self.locator.modules if m != module), module]
        if not event["is_under_test"] or not path.is_file():
            return []
        elf = read_elf(path)
        if self.program.cpu in X86_LEVELS and posing.is_posed(path):
            posing.refuse_unposed(elf)
        # The C library's own random bytes, such as the allocator's cookie, are no secrets.
        has_library = elf.is_static() and "__libc_start_main" in elf.defined
        ignored = library_functions(self.program) if has_library else frozenset()
        calls = [] if module.is_support() else system_call_sites(elf, ignored)
        self.trapped_calls.update(module.base + site for site in calls)
        questions = cpuid_sites(elf) if self.posed_cpuid else ()
        return [*hardware_random_sites(elf), *calls, *questions]

    def _receive(self, deadline: float) -> bool:
        """Waits for whole lines. Meanwhile it drains the output, keeping only the end."""
        assert self._process.stdout
        output = self._process.stdout.fileno()
        watched = [output, self._channel.fileno()]
        while not self._lines:
            left = deadline - time.monotonic()
            ready = select.select(watched, [], [], left)[0] if left > 0 else []
            if not ready:
                return False
            if output in ready:
                if text := os.read(output, 1 << 16):
                    self._output = (self._output + text)[-_OUTPUT_TAIL:]
                else:
                    watched.remove(output)
            if self._channel.fileno() in ready:
                self._read_channel()
        return True

    def _read_channel(self) -> None:
        try:
            data = self._channel.recv(1 << 20)
        except ConnectionError:
            data = b""
        if not data:
            raise self._death("the program ended outside any target")
        self._partial += data
        if b"\n" in data:
            *lines, rest = bytes(self._partial).split(b"\n")
            self._partial = bytearray(rest)
            self._lines.extend(filter(None, lines))

    def _death(self, what: str) -> ProgramError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = self._process.wait(0.5)
            what += f", with {signal_name(-status) if status < 0 else f'status {status}'}"
        output = self._output.decode(errors="replace").strip()
        return ProgramError(f"{what}: {output}" if output else what)
