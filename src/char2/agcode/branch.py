"""The exact branch number of a matrix, with a word that attains it."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from char2.agcode import native
from char2.agcode.matrices import Algebra, Matrix
from char2.errors import DesignError

MAX_SIZE = 64


@dataclass(frozen=True)
class Branch:
    """The least wt(x) + wt(y) over x != 0 with y = M x, and such a pair."""

    number: int
    x: list[int]
    y: list[int]


def branch_number(
    matrix: Matrix, over: Algebra, advance: Callable[[int], None] = lambda done: None
) -> Branch:
    """Search exhaustively. `advance` counts up to the number of rows plus columns."""
    if max(matrix.shape) > MAX_SIZE:
        raise DesignError(f"the matrix has {max(matrix.shape)} rows or columns, above {MAX_SIZE}")
    inputs = matrix.shape[1]
    generator = np.hstack([np.eye(inputs, dtype=np.uint8), matrix.T])
    support = _lightest_support(generator, over, advance)
    message = over.null_space(generator[:, support == 0].T)[:1]
    word = over.multiply(message, generator)[0]
    if np.count_nonzero(word) != np.count_nonzero(support):
        raise AssertionError("the witness does not have the weight that the search found")
    return Branch(int(np.count_nonzero(word)), word[:inputs].tolist(), word[inputs:].tolist())


def _lightest_support(generator: Matrix, over: Algebra, advance: Callable[[int], None]) -> Matrix:
    lighter_word = native.load("distance").lighter_word
    dimension, length = generator.shape
    best: Matrix = np.minimum(min(generator, key=np.count_nonzero), 1)
    field = over.products.tobytes(), over.inverses.tobytes(), len(over.inverses)
    stop = ctypes.c_int(0)
    # The search runs in another thread so that this one can take Ctrl-C and stop it.
    with ThreadPoolExecutor(1) as worker:
        try:
            for turn in range(length):
                code = np.roll(generator, -turn, axis=1).tobytes(), dimension, length
                support, bound = np.zeros(length, np.uint8), int(best.sum())
                weight = worker.submit(
                    lighter_word, *code, *field, bound, support.ctypes, ctypes.byref(stop)
                ).result()
                if weight < 0:
                    raise MemoryError
                if weight < bound:
                    best = np.roll(support, turn)
                advance(turn + 1)
        finally:
            stop.value = 1
    return best
