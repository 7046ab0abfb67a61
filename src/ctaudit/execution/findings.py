"""Makes a finding from a call stack, with its line of source and its instructions."""

import bisect
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

from ctaudit.binary.elf import Elf, Symbol
from ctaudit.execution.locate import Locator
from ctaudit.isa.base import Instruction, InstructionSet
from ctaudit.model.results import Disassembled, Finding, Frame, Kind, Leftover

# How many instructions a finding shows around its own.
_BEFORE, _AFTER = 6, 3
_DETAILS: dict[str | None, str] = {
    "ctaudit_public_out": "this stands for a value that the wrapper calls public, and that is not"
}


def finding_at(locator: Locator, kind: Kind, addresses: Sequence[int]) -> Finding:
    """`addresses` is the instruction, then one inside each call that led there."""
    stack = locator.stack(addresses)
    place = locator.blame(stack)
    instruction = locator.instruction(addresses[0])
    inner = stack[0].function or stack[0].object if stack and stack[0] is not place else None
    return Finding(
        kind=kind,
        **place.model_dump(),
        source=source_line(locator.program.folder, place),
        instruction=str(instruction) if instruction else None,
        disassembly=_disassembly(locator, addresses[0]),
        function_offset=_function_offset(locator, place),
        detail=_DETAILS.get(place.function) or (f"inside {inner}" if inner else None),
        stack=stack,
    )


def _function_offset(locator: Locator, frame: Frame) -> int | None:
    elf = next((m.elf() for m in locator.modules if m.path.name == frame.object), None)
    if frame.offset is None or elf is None:
        return None
    function = elf.function_at(frame.offset)
    return frame.offset - function.start if function else None


def _disassembly(locator: Locator, address: int) -> list[Disassembled]:
    module = locator.module_at(address)
    if module is None or (elf := module.elf()) is None:
        return []
    offset = address - module.base
    return [
        Disassembled(offset=each.offset, text=str(each), leaks=each.offset == offset)
        for each in _surroundings(locator.isa, elf, offset)
    ]


def _surroundings(isa: InstructionSet, elf: Elf, offset: int) -> Sequence[Instruction]:
    """Only a symbol shows where the earlier instructions start."""
    function, reach = elf.function_at(offset), isa.longest_instruction * (_AFTER + 1)
    end = min(offset + reach, function.start + function.size) if function else offset + reach
    whole = _instructions(isa, elf, function) if function else ()
    before = whole[: bisect.bisect_left(whole, offset, key=lambda each: each.offset)][-_BEFORE:]
    is_in_step = before and before[-1].offset + before[-1].size == offset
    rest = isa.decode(elf.code_at(offset, end - offset), offset, _AFTER + 1)
    return [*before, *rest] if is_in_step else rest


@functools.lru_cache(maxsize=16)
def _instructions(isa: InstructionSet, elf: Elf, function: Symbol) -> Sequence[Instruction]:
    """An unrolled function may have hundreds of findings."""
    return isa.decode(elf.code_at(function.start, function.size), function.start)


def source_line(folder: Path, frame: Frame) -> str | None:
    if not frame.file or not frame.line:
        return None
    try:
        lines = (folder / frame.file).read_bytes().splitlines()
    except OSError:
        return None
    if frame.line > len(lines):
        return None
    return lines[frame.line - 1].decode("utf-8-sig", errors="replace").strip()


def reread_sources(folder: Path, finding: Finding) -> None:
    """A line can change and leave the binary as it was."""
    finding.source = source_line(folder, finding)
    if reach := finding.reach:
        for caller in (*reach.callers, *reach.possible_callers):
            caller.source = source_line(folder, caller)


def _firsts(leftovers: Iterable[Leftover]) -> Iterable[Leftover]:
    kept: dict[tuple[str, str | None], Leftover] = {}
    for each in leftovers:
        # Blocks have no names, so their stores tell them apart.
        store = each.store.place() if each.store and each.memory == "heap" else None
        kept.setdefault((each.what, store), each)
    return kept.values()


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each kind and source line, however often the compiler copied it.

    All that one function leaves in memory is one finding.
    """
    kept: dict[tuple[Kind, str | None, str | None], Finding] = {}
    for finding in findings:
        place = finding.file if finding.leftovers and finding.function else finding.place()
        first = kept.setdefault((finding.kind, place, finding.function), finding)
        largest_first = sorted(first.leftovers + finding.leftovers, key=lambda each: -each.size)
        first.leftovers = [*_firsts(largest_first)]
        first.secrets = list(dict.fromkeys(first.secrets + finding.secrets))
        first.cpus = list(dict.fromkeys(first.cpus + finding.cpus))
        if first is not finding and first.reach and finding.reach:
            first.reach.add(finding.reach)
    return list(kept.values())
