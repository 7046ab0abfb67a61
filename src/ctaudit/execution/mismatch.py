"""Runs the real binary on one input, to see whether the two sides of a claim differ."""

import random
import signal
from collections.abc import Hashable, Mapping

from ctaudit.config.suites import Options
from ctaudit.execution.debuggee import ROLES, Debuggee
from ctaudit.execution.replay import Request, Supplier
from ctaudit.execution.session import Session, Target
from ctaudit.isa.cpu import Cpu
from ctaudit.model.results import Counterexample, Finding, Input, Kind
from ctaudit.symex.inputs import Chunk, chunks


def from_variables(values: Mapping[Hashable, int]) -> Supplier:
    """Inputs that the values leave open are zeros, as in a `Model`.

    Classified bytes stay, since no run of the program has others there.
    """

    def supply(request: Request) -> bytes:
        if request.role == "classified":
            return request.present
        size = len(request.present)
        data = bytearray(size)
        for offset, length in chunks(size):
            if (value := values.get(Chunk(request.number, request.role, size, offset))) is not None:
                data[offset : offset + length] = value.to_bytes(length, "little")
        return bytes(data)

    return supply


def from_seed(seed: int) -> Supplier:
    def supply(request: Request) -> bytes:
        if request.role == "classified":
            return request.present
        return random.Random(f"{seed} {request.number}").randbytes(len(request.present))

    return supply


def fails_on_dirty_memory(session: Session, target: Target, options: Options) -> str | None:
    """Why no proof of the target's first call can be trusted, if native runs show a reason."""
    outcome = session.run("claims", target, seed=options.seed, inputs=options.inputs)
    if not outcome.first("unequal") and not outcome.first("crashed"):
        return None
    return (
        f"{'a claim fails' if outcome.first('unequal') else 'the target crashes'} on a later call "
        "in one process, or when fresh memory is not zeros: "
        "look for uninitialised memory or hidden state"
    )


def confirm(
    session: Session, cpu: Cpu, target: Target, supplier: Supplier, timing_class: int = 0
) -> Finding | None:
    """The first claim that fails."""
    return next(iter(failures(session, cpu, target, supplier, timing_class).values()), None)


def failures(
    session: Session, cpu: Cpu, target: Target, supplier: Supplier, timing_class: int
) -> dict[int, Finding]:
    """By the last byte of the call of ct_equal. Declassified bytes are not asked for."""
    found: dict[int, Finding] = {}
    inputs: list[Input] = []
    number = 0
    with Debuggee(session, cpu, target) as process:
        while not process.gone and process.signal == signal.SIGTRAP:
            hook = process.hooks.get(process.place())
            registers = cpu.registers(process)
            first, second, third, fourth = (registers[r] for r in cpu.argument_registers[:4])
            number += hook in ("fill", "classify", "declassify")
            if hook in ("fill", "classify"):
                role, text = (ROLES[third & 3], fourth) if hook == "fill" else ("classified", third)
                request = Request(number, role, process.text(text), process.read(first, second))
                process.write(first, data := supplier(request))
                inputs.append(Input(role=role, name=request.name, bytes=data.hex()))
            elif hook == "choose_class":
                cpu.set_result(process, timing_class)
            elif hook == "equal":
                left, right = (process.read(side, third).hex() for side in (first, second))
                site = int.from_bytes(process.read(registers[cpu.stack_pointer], 8), "little") - 1
                if left != right and site not in found:
                    finding = found[site] = session.locator.finding(Kind.MISMATCH, [site])
                    finding.instruction = None
                    finding.counterexample = Counterexample(
                        inputs=[*inputs], timing_class=timing_class, left=left, right=right
                    )
            elif hook in (None, "finished"):
                break
            process.resume()
    return found
