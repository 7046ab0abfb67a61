"""Carlet, Prouff, Rivain and Roche, "Algebraic Decomposition for Probing Security": a 4-bit S-box
from three evaluations of quadratic functions.

The paper solves for its last quadratic functions, and looks them up in tables. Without tables a
dense one is slow, so here all three are one cheap function behind random linear maps, and only the
affine map at the end is solved for.
"""

import random

from char2.baselines.chain import Affine, Chain, Table, fit, identity, random_linear, values_of
from char2.errors import DesignError
from char2.fields import FlatField

_BITS = 4
_TRIALS = 1000


def quadratic(x: int) -> int:
    """Multiply each of four bits by the next one up, in a cycle."""
    return x & (x >> 1 | x << 3)


def decompose(sbox: Table, seed: int) -> Chain:
    if len(sbox) != 1 << _BITS:
        raise DesignError("algebraic decomposition takes an S-box of 4 bits")
    rng = random.Random(seed)
    for _ in range(_TRIALS):
        steps = [[Affine({0: identity(_BITS)})], *([random_linear(_BITS, n, rng)] for n in (2, 3))]
        # The only factor is 1, so any field serves.
        maps = fit(FlatField(0x13), sbox, values_of(_BITS, quadratic, steps), [[1] * len(sbox)])
        if maps is not None:
            return Chain(_BITS, quadratic, steps, maps[0]).checked(sbox)
    raise DesignError(f"none of {_TRIALS} linear systems had a solution")
