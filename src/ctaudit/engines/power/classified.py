"""Finds what the harness calls secret, but the fixed and the random class do not differ in."""

from collections.abc import Iterable

from ctaudit.engines.power.recording import Recording
from ctaudit.engines.power.traces import Player, Population
from ctaudit.engines.power.wires import Role, Tape, Value, Wire, example

_TRACES = 1000


def untested(recording: Recording, seed: int) -> list[str]:
    """The buffers given to ct_classify that hold anything but a secret, its masks and zeros."""
    wires = {b for _, buffer in recording.classified for b in buffer if isinstance(b, Wire)}
    varying = _varying(recording.tape, wires, seed) if wires else set()
    names = (name for name, buffer in recording.classified if not _is_tested(buffer, varying))
    return [*dict.fromkeys(names)]


def _is_tested(buffer: list[Value], varying: set[Wire]) -> bool:
    if any(example(byte) for byte in buffer if byte not in varying):
        return False
    wires = varying.intersection(buffer)
    secret = {wire for wire in wires if wire.roles & Role.SECRET}
    # Random bytes that mask no secret here may be a key, or the shares of a constant one.
    return bool(secret) and _masks(wires - secret) <= _masks(secret)


def _varying(tape: Tape, wires: set[Wire], seed: int) -> set[Wire]:
    """By trial, since a constant byte has the roles of the word that it is part of."""
    player, varying = Player(tape, wires), set()
    supply = Population("random", "arbitrary", seed).supplier()
    for lanes in player.batches(_TRACES):
        values = zip(player.outputs, player.values(supply, lanes), strict=True)
        varying |= {wire for wire, value in values if (value != wire.example).any()}
    return varying


def _masks(wires: Iterable[Wire]) -> set[Wire]:
    """The random inputs that they are computed from."""
    pending = [*wires]
    seen = set(pending)
    while pending:
        for operand in pending.pop().operands:
            if isinstance(operand, Wire) and operand not in seen:
                seen.add(operand)
                pending.append(operand)
    return {wire for wire in seen if not wire.operation and wire.roles == Role.RANDOM}
