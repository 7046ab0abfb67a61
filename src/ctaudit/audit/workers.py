"""Runs jobs in processes of their own, so that the death of one costs only its own answers."""

import ctypes
import importlib
import multiprocessing
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar, cast

import psutil

from ctaudit.model.errors import describe_fault
from ctaudit.toolchain import processes

Work = TypeVar("Work")
T = TypeVar("T")
_PR_SET_PDEATHSIG = 1
# The lifter, the disassembler and the solver are slow to load, and are loaded on first use. Once
# one worker has needed them the parent loads them too, so that later workers inherit them.
_INHERITED = ("ctaudit.isa.", "capstone", "ctaudit.solve.formula")
_used_by_workers: set[str] = set()


@dataclass(frozen=True)
class Lost:
    """Stands for the answer of a job that gave none."""

    cause: str


@dataclass(frozen=True)
class _Message:
    """What a job tells before its answer."""

    content: object


class Watcher(Generic[Work]):
    """Follows the jobs while they run. This base ignores them."""

    def hear(self, piece: Work, message: Any) -> None:
        """A job has told this."""

    def stopped(self, piece: Work) -> None:
        """Its worker has ended."""

    def wait(self) -> None:
        """Called after each message, and twice a second if there is none."""


Tell = Callable[[object], None]


def run_jobs(
    job: Callable[[Work, Tell], T],
    work: Iterable[Work],
    divide: Callable[[Work], Sequence[Work]],
    width: int,
    memory_gib: float,
    watcher: Watcher[Work],
) -> Iterator[tuple[Work, T | Lost]]:
    """Yields each piece of work with its answer, as it ends.

    A lost piece is done again in the parts that `divide` makes of it, if those are several.
    """
    waiting = deque(work)
    running: dict[Connection, _Worker[Work]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < width:
                worker = _Worker(job, waiting.popleft())
                running[worker.receiver] = worker
            for receiver in cast(list[Connection], wait(running, processes.WATCH_SECONDS)):
                answer = cast(T | Lost | _Message, running[receiver].receive())
                if isinstance(answer, _Message):
                    watcher.hear(running[receiver].piece, answer.content)
                    continue
                piece = running.pop(receiver).piece
                watcher.stopped(piece)
                if isinstance(answer, Lost) and len(parts := divide(piece)) > 1:
                    waiting.extend(parts)
                else:
                    yield piece, answer
            for worker in running.values():
                worker.watch(memory_gib)
            watcher.wait()
    finally:
        processes.end([each for worker in running.values() for each in worker.family()])
        for worker in running.values():
            worker.process.join()


@dataclass
class _Sighting:
    at: float
    family: set[psutil.Process] = field(default_factory=set)


class _Worker(Generic[Work]):
    def __init__(self, job: Callable[[Work, Tell], object], piece: Work) -> None:
        for name in sorted(_used_by_workers - sys.modules.keys()):
            importlib.import_module(name)
        context = multiprocessing.get_context("fork")
        self.piece = piece
        self.receiver, sender = context.Pipe(duplex=False)
        self.process = context.Process(target=_work, args=(job, piece, sender, os.getpid()))
        with sender:
            self.process.start()
        self._last = _Sighting(time.monotonic())
        self._stopped: Lost | None = None

    def family(self) -> set[psutil.Process]:
        """With those last seen, since a worker that is killed leaves orphans."""
        is_reaped = self.process.exitcode is not None
        return self._last.family | (set() if is_reaped else processes.family(self._pid()))

    def watch(self, memory_gib: float) -> None:
        if time.monotonic() < self._last.at + processes.WATCH_SECONDS:
            return
        self._last = _Sighting(time.monotonic(), processes.family(self._pid()) or self._last.family)
        if processes.most_memory(self._last.family) > memory_gib * processes.GIB:
            self._stopped = Lost(f"it took more than {memory_gib:g} GiB of memory; see --memory")
            processes.end(self._last.family)

    def receive(self) -> object:
        """A message, or else the answer, after which the worker is gone."""
        answer: object
        try:
            received = self.receiver.recv()
            if isinstance(received, _Message):
                return received
            answer, modules = received
            _used_by_workers.update(modules)
        except (EOFError, OSError):
            processes.end(self.family())
            self.process.join()
            answer = Lost(f"its worker process was ended (status {self.process.exitcode})")
        self.receiver.close()
        self.process.join()
        return self._stopped or answer

    def _pid(self) -> int:
        assert self.process.pid
        return self.process.pid


def _work(
    job: Callable[[Work, Tell], object], piece: Work, sender: Connection, parent: int
) -> None:
    # The parent alone answers Ctrl-C. SIGTERM unwinds the job.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _unwind)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent:
        return
    try:
        answer = job(piece, lambda content: sender.send(_Message(content)))
    except OSError as error:
        answer = Lost(str(error))
    except Exception as error:
        answer = Lost(describe_fault(error))
    sender.send((answer, [name for name in sys.modules if name.startswith(_INHERITED)]))


def _unwind(number: int, frame: object) -> None:
    processes.end(processes.descendants())
    raise SystemExit(128 + number)
