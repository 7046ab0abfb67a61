"""Runs jobs in processes of their own, so that the death of one costs only its own answers."""

import ctypes
import multiprocessing
import os
import signal
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import TypeVar, cast

T = TypeVar("T")
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Lost:
    """Stands for the answer of a job that gave none."""

    cause: str


def run_jobs(jobs: Sequence[Callable[[], T]], width: int) -> Iterator[tuple[int, T | Lost]]:
    """Yields each job's number and answer as it ends."""
    context = multiprocessing.get_context("fork")
    waiting = deque(enumerate(jobs))
    running: dict[Connection, tuple[int, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < width:
                number, job = waiting.popleft()
                receiver, sender = context.Pipe(duplex=False)
                process = context.Process(target=_work, args=(job, sender))
                process.start()
                sender.close()
                running[receiver] = number, process
            for receiver in cast(list[Connection], wait(running)):
                number, worker = running[receiver]
                answer = _receive(receiver, worker)
                del running[receiver]
                yield number, cast(T | Lost, answer)
    finally:
        for _, worker in running.values():
            worker.terminate()
        for _, worker in running.values():
            worker.join()


def _receive(receiver: Connection, worker: BaseProcess) -> object:
    with receiver:
        try:
            answer: object = receiver.recv()
        except (EOFError, OSError):
            worker.join()
            return Lost(f"its worker process was ended (status {worker.exitcode})")
    worker.join()
    return answer


def _work(job: Callable[[], object], sender: Connection) -> None:
    # The parent alone answers Ctrl-C. SIGTERM unwinds the job, which ends its programs.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _unwind)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    try:
        answer = job()
    except OSError as error:
        answer = Lost(str(error))
    except Exception as error:
        if os.environ.get("CTAUDIT_DEBUG"):
            traceback.print_exc()
        answer = Lost(f"a fault in ctaudit ({error!r}); CTAUDIT_DEBUG=1 shows where")
    sender.send(answer)


def _unwind(number: int, frame: object) -> None:
    raise SystemExit(128 + number)
