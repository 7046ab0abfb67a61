"""A pool of threads for steps that wait on other programs."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from ctaudit.toolchain import processes


@contextlib.contextmanager
def thread_pool(width: int) -> Iterator[ThreadPoolExecutor]:
    """If the caller fails or is interrupted, the programs end at once, and so the threads do."""
    bystanders = processes.descendants()
    pool = ThreadPoolExecutor(width)
    try:
        yield pool
        pool.shutdown()
    except BaseException:
        with ThreadPoolExecutor(1) as closer:
            closed: Future[Any] = closer.submit(pool.shutdown, cancel_futures=True)
            # A step may start one more program before it notices.
            while wait([closed], 0.02).not_done:
                processes.end(processes.descendants() - bystanders)
        raise
