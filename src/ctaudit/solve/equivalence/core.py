"""The native core, which holds a claim as a circuit and runs the methods that work on gates."""

import ctypes
from collections.abc import Hashable, Mapping
from ctypes import POINTER, byref, c_int64, c_size_t, c_uint32, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Self

from ctaudit.ir.primitives import Op
from ctaudit.ir.words import Word, constant
from ctaudit.solve.equivalence.program import Program
from ctaudit.solve.equivalence.terms import Pair, negated, raw

# Each includes the headers beside it.
NATIVE_SOURCES = sorted((Path(__file__).parents[4] / "native" / "deciders").glob("*.c"))

_MEMORY_LIMIT = 1800 << 20
_REFUTED, _NO_MEMORY = 1, 2
_FREE_BIT = 2
_GATE_INPUT, _GATE_AND = 1, 2


class Pass(IntEnum):
    """In the order of `methods` in native/claim.c."""

    SIMULATION = 0
    SIMULATION_NEAR_WITNESS = 1
    TRUTH_TABLE = 2
    DEGREE = 3
    ANF = 4
    CUTS = 5
    SHALLOW_ANF = 6


class _Circuit(ctypes.Structure):
    _fields_ = (
        ("gates", POINTER(c_uint32)),
        ("goals", POINTER(c_uint32)),
        ("size", c_uint32),
        ("goal_count", c_uint32),
        ("input_count", c_uint32),
    )


class _Claim(ctypes.Structure):
    """The first fields of `claim` in native/claim.h."""

    _fields_ = (
        ("circuit", _Circuit),
        ("witness", c_void_p),
        ("places", c_void_p),
        ("place_count", c_uint32),
    )


def load_library(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    claim = POINTER(_Claim)
    library.claim_open.argtypes = (c_size_t,)
    library.claim_open.restype = claim
    library.claim_close.argtypes = (claim,)
    library.claim_close.restype = None
    library.claim_load.argtypes = claim, c_void_p, c_size_t
    library.claim_run.argtypes = claim, c_uint32, c_int64
    library.claim_quiet_wires.argtypes = claim, POINTER(c_uint32), POINTER(c_uint32)
    library.claim_cone.argtypes = claim, c_uint32, c_uint32, POINTER(POINTER(_Circuit))
    return library


class Circuit:
    """The bits of a claim that are not yet proved equal. Any method may raise MemoryError.

    Words that come out of it have one bit, and their variables are named by input bit numbers.
    """

    def __init__(self, library: ctypes.CDLL, program: Program) -> None:
        self._library = library
        self._program = program

    def __enter__(self) -> Self:
        self._claim = self._library.claim_open(_MEMORY_LIMIT)
        if not self._claim:
            raise MemoryError
        try:
            _check(self._library.claim_load(self._claim, *self._program.code.buffer_info()))
        except MemoryError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._library.claim_close(self._claim)

    @property
    def gates(self) -> int:
        circuit = self._claim.contents.circuit
        return int(circuit.size - circuit.input_count - 1)

    @property
    def open_bits(self) -> int:
        return int(self._claim.contents.circuit.goal_count)

    def open_pairs(self) -> list[int]:
        circuit = self._claim.contents.circuit
        return sorted(set(circuit.goals[2 : 4 * circuit.goal_count : 4]))

    def run(self, method: Pass, steps: int) -> dict[Hashable, int] | None:
        """Drops the bits that the method proves equal, or returns a counterexample."""
        if _check(self._library.claim_run(self._claim, method, steps)) != _REFUTED:
            return None
        claim = self._claim.contents
        return self._program.assignment(ctypes.string_at(claim.witness, claim.place_count))

    def simulate_with(self, bits: Mapping[Hashable, int]) -> dict[Hashable, int] | None:
        """Looks for a counterexample that has these input bits."""
        claim = self._claim.contents
        fixed = bytes(bits.get(number, _FREE_BIT) for number in range(claim.place_count))
        ctypes.memmove(claim.witness, fixed, len(fixed))
        return self.run(Pass.SIMULATION_NEAR_WITNESS, 0)

    def quiet_wires(self, limit: int) -> list[int]:
        """Wires that matter, and that were 0 in every simulation."""
        wires, count = (c_uint32 * limit)(), c_uint32(limit)
        _check(self._library.claim_quiet_wires(self._claim, wires, byref(count)))
        return list(wires[: count.value])

    def wire_as_word(self, wire: int, most_gates: int) -> tuple[Word, int] | None:
        """The word and its number of gates, unless there are too many."""
        cone = POINTER(_Circuit)()
        _check(self._library.claim_cone(self._claim, wire, most_gates, byref(cone)))
        return (_as_words(cone.contents)[0][0], cone.contents.size) if cone else None

    def open_bits_as_words(self) -> list[Pair]:
        return _as_words(self._claim.contents.circuit)


def _check(status: int) -> int:
    if status == _NO_MEMORY:
        raise MemoryError
    return status


def _as_words(circuit: _Circuit) -> list[Pair]:
    wires = [constant(0, 1), constant(1, 1)]
    fields = circuit.gates[3 : 3 * circuit.size]
    for kind, a, b in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        if kind == _GATE_INPUT:
            word = raw(Op.VARIABLE, 1, parameter=b)
        else:
            word = raw(Op.AND if kind == _GATE_AND else Op.XOR, 1, wires[a], wires[b])
        wires += word, negated(word)
    goals = circuit.goals[: 4 * circuit.goal_count]
    return [(wires[a], wires[b]) for a, b in zip(goals[::4], goals[1::4], strict=True)]
