"""Runs the real binary on chosen inputs, and watches what one instruction reveals."""

import signal
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ctaudit.execution.debuggee import ROLES, Debuggee
from ctaudit.execution.session import Session, Target
from ctaudit.isa.cpu import Cpu
from ctaudit.model.results import Kind


class Request(NamedTuple):
    """The `number`th input that the harness asks for, and the bytes that are there now."""

    number: int
    role: str
    name: str
    present: bytes


Supplier = Callable[[Request], bytes]


class Sight(NamedTuple):
    """One execution of the instruction: its operands, and where it went if it is a branch."""

    operands: tuple[int, ...]
    destination: int | None


@dataclass(frozen=True)
class Watch:
    site: int
    kind: Kind
    # Only executions with these (stack address, return address) pairs count.
    callers: Sequence[tuple[int, int]] = ()


@dataclass
class Replay:
    """One native run. `inputs` grows as the run goes on."""

    supplier: Supplier
    timing_class: int = 0
    inputs: list[tuple[Request, bytes]] = field(default_factory=list)

    def sights(
        self, session: Session, cpu: Cpu, target: Target, watch: Watch
    ) -> Generator[Sight | None, None, None]:
        """Each execution inside CT_RUN, or None for one that has other callers."""
        self.inputs.clear()
        with Debuggee(session, cpu, target) as process:
            original = b"" if process.gone else process.read(watch.site, len(cpu.breakpoint_code))
            while not process.gone and process.signal == signal.SIGTRAP:
                hook = process.hooks.get(process.place())
                if hook in ("begin", "end"):
                    process.write(watch.site, cpu.breakpoint_code if hook == "begin" else original)
                elif hook is None and process.place() == watch.site:
                    yield _step_over(process, watch, original)
                elif hook in (None, "finished"):
                    return
                elif hook != "equal":
                    self._serve(process, str(hook))
                if not process.gone:
                    process.resume()

    def _serve(self, process: Debuggee, hook: str) -> None:
        cpu = process.cpu
        if hook == "choose_class":
            cpu.set_result(process, self.timing_class)
            return
        registers = cpu.registers(process)
        address, size, third, fourth = (registers[r] for r in cpu.argument_registers[:4])
        if hook == "fill":
            role, name = ROLES[third & 0xFFFFFFFF], process.text(fourth)
        elif hook == "classify":
            role, name = "classified", process.text(third)
        else:
            role, name = "declassified", ""
        request = Request(len(self.inputs) + 1, role, name, process.read(address, size))
        data = self.supplier(request)
        self.inputs.append((request, data))
        process.write(address, data)


def _step_over(process: Debuggee, watch: Watch, original: bytes) -> Sight | None:
    cpu = process.cpu
    is_wanted = all(
        int.from_bytes(process.read(slot, 8), "little") == address
        for slot, address in watch.callers
    )
    process.write(watch.site, original)
    operands = cpu.operands(process, watch.site, watch.kind) if is_wanted else ()
    cpu.set_program_counter(process, watch.site, stepping=True)
    destination = None
    if process.resume():
        destination = cpu.program_counter(process)
        cpu.set_program_counter(process, destination, stepping=False)
        process.write(watch.site, cpu.breakpoint_code)
    return (
        Sight(operands, destination if watch.kind is Kind.BRANCH else None) if is_wanted else None
    )
