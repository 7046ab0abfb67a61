"""Runs the real binary on one input, to see whether the two sides of a claim differ."""

import random
import signal
from collections.abc import Hashable, Mapping

from ctaudit.machine.cpu import Cpu
from ctaudit.machine.debuggee import ROLES, Debuggee
from ctaudit.machine.inputs import Chunk, chunks
from ctaudit.machine.replay import Request, Supplier
from ctaudit.machine.session import Session, Target
from ctaudit.results import Counterexample, Finding, Input, Kind


def from_variables(values: Mapping[Hashable, int]) -> Supplier:
    """Inputs that the values leave open are zeros, as they are in a `Model`."""

    def supply(request: Request) -> bytes:
        size = len(request.present)
        return b"".join(
            values.get(Chunk(request.number, request.role, size, offset), 0).to_bytes(
                length, "little"
            )
            for offset, length in chunks(size)
        )

    return supply


def from_seed(seed: int) -> Supplier:
    return lambda request: random.Random(f"{seed} {request.number}").randbytes(len(request.present))


def confirm(
    session: Session, cpu: Cpu, target: Target, supplier: Supplier, timing_class: int = 0
) -> Finding | None:
    """The first claim that fails. Declassified bytes keep their value, so are not asked for."""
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
                if left != right:
                    caller = process.read(registers[cpu.stack_pointer], 8)
                    site = int.from_bytes(caller, "little") - 1
                    finding = session.locator.finding(Kind.MISMATCH, [site])
                    finding.instruction = None
                    finding.counterexample = Counterexample(
                        inputs=inputs, timing_class=timing_class, left=left, right=right
                    )
                    return finding
            elif hook in (None, "finished"):
                break
            process.resume()
    return None
