"""Watches and ends the processes that a run has started."""

import contextlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

import psutil

GIB = 1 << 30
# How often memory is looked at.
WATCH_SECONDS = 0.5
_GRACE_SECONDS = 1.0


def family(pid: int) -> set[psutil.Process]:
    """A process and all that descend from it."""
    found, pending = set(), [pid]
    while pending:
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pending.pop())
            found.add(process)
            pending += _children(process)
    return found


def descendants() -> set[psutil.Process]:
    return family(os.getpid()) - {psutil.Process()}


def _children(process: psutil.Process) -> list[int]:
    """Most kernels list them. psutil has to read every process of the machine."""
    lists = [*Path(f"/proc/{process.pid}/task").glob("*/children")]
    if not lists:
        return [child.pid for child in process.children()]
    return [int(word) for each in lists for word in each.read_bytes().split()]


def most_memory(processes: Iterable[psutil.Process]) -> int:
    """The largest resident size. A sum would count the pages that forks share many times."""
    sizes = [0]
    for process in processes:
        with contextlib.suppress(psutil.Error):
            sizes.append(process.memory_info().rss)
    return max(sizes)


def end(processes: Iterable[psutil.Process]) -> None:
    """Asks first, so that each can remove its temporary files.

    It reaps none: `subprocess` takes a child that someone else reaped to have succeeded.
    """
    left = list(processes)
    for process in left:
        with contextlib.suppress(psutil.Error):
            process.terminate()
            process.resume()
    deadline = time.monotonic() + _GRACE_SECONDS
    while (left := [*filter(_is_alive, left)]) and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in left:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
