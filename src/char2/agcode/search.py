"""The random and the exhaustive search for cheap matrices, on several cores."""

import math
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from char2.agcode import native
from char2.agcode.codes import Code
from char2.agcode.splits import Splits, Tally, costs, unrank

_BATCH = 1 << 15


def split_count(code: Code) -> int:
    return math.comb(code.length, code.dimension)


def search(
    code: Code,
    trials: int,
    seed: int | None,
    jobs: int,
    advance: Callable[[int], None] = lambda done: None,
) -> Tally:
    """Try random splits, or with no seed all in turn. Ctrl-C returns the trials done so far.

    A trial depends only on the seed and its number, and batches are tallied in order. So the
    result does not depend on `jobs`, and an interrupted search equals a shorter one.
    """

    def run(start: int) -> tuple[Splits, NDArray[np.uint8]]:
        count = min(_BATCH, trials - start)
        if seed is None:
            ranks = np.arange(start, start + count, dtype=np.uint64)
        else:
            # NumPy keeps a bit generator's raw stream the same in every version.
            ranks = np.random.PCG64(seed).advance(start).random_raw(count)
        splits = unrank(code, ranks % np.uint64(split_count(code)))
        return splits, costs(code, splits)

    native.load("splits")  # once, before the threads race to compile it
    tally, starts = Tally(), iter(range(0, trials, _BATCH))
    with _deferred_interrupt() as interrupted, ThreadPoolExecutor(jobs) as pool:
        pending = deque(pool.submit(run, start) for start in islice(starts, 2 * jobs))
        while pending and not interrupted.is_set():
            tally.add(*pending.popleft().result())
            pending.extend(pool.submit(run, start) for start in islice(starts, 1))
            advance(tally.trials)
    return tally


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn Ctrl-C into a flag, so that it cannot land in the middle of a tally."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return
    previous = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
