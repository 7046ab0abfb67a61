"""The calls that a program's own file makes, among the blocks that a proof ran."""

from collections.abc import Collection, Iterator

from ctaudit.binary.address_space import Module
from ctaudit.binary.elf import Elf
from ctaudit.execution.findings import source_line
from ctaudit.execution.locate import Locator
from ctaudit.isa.base import Instruction
from ctaudit.model.results import Call
from ctaudit.toolchain.forms import OUTLINED

# A stub of the procedure linkage table may start with a landing pad.
_STUB_INSTRUCTIONS = 2


def own_calls(locator: Locator, blocks: Collection[tuple[int, int]]) -> list[Call]:
    """Those of functions in other files; or, if there are none, those within the file.

    A block ends at a call, so one that ran has made it. The call in which the proof began is not
    among these blocks. An inlined call is left out, since part of it may have run earlier.
    """
    module = next((m for m in locator.modules if m.path == locator.program.path), None)
    if module is None or (elf := module.elf()) is None or "main" not in elf.addresses:
        return []
    return _File(locator, module, elf).calls(blocks)


class _File:
    """The source file of `main`. Without debug information, it is taken to hold only that."""

    def __init__(self, locator: Locator, module: Module, elf: Elf) -> None:
        self._locator, self._module, self._elf = locator, module, elf
        self._main = module.base + elf.addresses["main"]
        self._name = self._file_at(self._main)

    def calls(self, blocks: Collection[tuple[int, int]]) -> list[Call]:
        locator = self._locator
        functions = {block: function for block in blocks if (function := self._start(block[0]))}
        locator.prefetch(functions.values())
        own = {function for function in {*functions.values()} if self._holds(function)}
        made = [
            call
            for (start, end), function in sorted(functions.items())
            if function in own
            for call in self._call_at_end(start, end, function)
        ]
        outward = [call for call in made if call[2] not in own]
        locator.prefetch(site for site, _, _ in made)
        calls = (self._located(site, callee) for site, callee, _ in outward or made)
        once = {(call.line or call.offset or 0, call.callee): call for call in calls}
        return [once[key] for key in sorted(once)]

    def _call_at_end(self, start: int, end: int, caller: int) -> Iterator[tuple[int, str, int]]:
        """Its address, the callee's name, and the callee's address if that is in the program."""
        locator = self._locator
        for last in locator.isa.decode(locator.code_at(start, end - start), start)[-1:]:
            is_jump = end not in locator.isa.flow(locator.code_at, last.offset).successors
            if not (last.is_call() or is_jump):
                continue
            to = last.destination()
            if to and self._start(to) == to != caller:
                name, *suffixes = (locator.function_name(to) or "").split(".")
                is_ours = name.startswith("ctaudit_") or OUTLINED.fullmatch(name)
                is_whole = {"cold", "part"}.isdisjoint(suffixes)
                if is_whole and not is_ours and not locator.is_support(to):
                    yield last.offset, name, to
            elif not (to and self._start(to)) and (imported := self._imported(last)):
                yield last.offset, imported, 0

    def _imported(self, call: Instruction) -> str | None:
        """The function of a shared library, other than the C library, that a call leads to."""
        locator, steps = self._locator, [call]
        if to := call.destination():
            code = locator.code_at(to, _STUB_INSTRUCTIONS * locator.isa.longest_instruction)
            steps = [*locator.isa.decode(code, to, _STUB_INSTRUCTIONS)]
        slot = next(filter(None, (step.pointer() for step in steps)), 0)
        name = self._elf.imports.get(slot - self._module.base)
        libraries = (m.elf() for m in locator.modules if m != self._module and not m.is_support())
        return name if any(elf and name in elf.exported for elf in libraries) else None

    def _located(self, site: int, callee: str) -> Call:
        frames = self._locator.frames(site)
        frame = next((each for each in frames if each.file == self._name), frames[-1])
        source = source_line(self._locator.program.folder, frame)
        return Call(**frame.model_dump(), source=source, callee=callee)

    def _start(self, address: int) -> int:
        """Of the program's function around an address, or 0."""
        is_inside = self._module.start <= address < self._module.end
        function = self._locator.function_at(address) if is_inside else None
        return function.start if function else 0

    def _holds(self, function: int) -> bool:
        return function == self._main or bool(self._name and self._file_at(function) == self._name)

    def _file_at(self, function: int) -> str | None:
        frames = self._locator.frames(function)
        return frames[-1].file if frames else None
