"""Turns addresses in a running program into source lines and findings."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from ctaudit.binary.debuginfo import LineTable, SourcePlace
from ctaudit.binary.elf import read_elf
from ctaudit.isa.x86.disassembly import Instruction, decode, instruction_at, surroundings
from ctaudit.model.results import Disassembled, Finding, Frame, Kind
from ctaudit.toolchain.build import CONTROLS, PACKAGE, Executable
from ctaudit.toolchain.calls import GENERATED

_SUPPORT_LIBRARY = re.compile(
    r"(libc|libm|libgcc_s|libstdc\+\+)\.so|ld-linux|vgpreload_|linux-vdso"
)
_SYSTEM_HEADERS = ("/usr/include/", "/usr/lib/")
_TARGET_PREFIX = "ctaudit_target_"
_TARGET_CALLER = "ctaudit_enter_target"
_DETAILS: dict[str | None, str] = {
    "ctaudit_public_out": "this stands for a value that the wrapper calls public, and that is not"
}
# How Valgrind names its replacements for the C library's functions.
_REPLACEMENT = re.compile(r"^_vg[rw]\d+Z[UZ]_[^_]+_")


@dataclass(frozen=True)
class Module:
    """A loaded object. Its offsets are addresses less `base`."""

    path: Path
    base: int
    start: int
    end: int

    def is_support(self) -> bool:
        return bool(_SUPPORT_LIBRARY.match(self.path.name))


class Locator:
    def __init__(self, program: Executable) -> None:
        self.modules: list[Module] = []
        self._program = program
        self._tables: dict[Path, LineTable] = {}

    def module_at(self, address: int) -> Module | None:
        return next((m for m in reversed(self.modules) if m.start <= address < m.end), None)

    def instruction(self, address: int) -> Instruction | None:
        module = self.module_at(address)
        if module is None or not module.path.is_file():
            return None
        return instruction_at(read_elf(module.path), address - module.base)

    def function_name(self, address: int) -> str | None:
        """From the symbol table alone, which is quick and does not see inlining."""
        module = self.module_at(address)
        if module is None or not module.path.is_file():
            return None
        function = read_elf(module.path).function_at(address - module.base)
        return _REPLACEMENT.sub("", function.name) if function else None

    def function_names(self, addresses: Iterable[int]) -> list[str]:
        """The user's functions at these addresses: not the targets', ours or the C library's."""
        inside = {
            function.start + module.base: function.name
            for address in addresses
            if (module := self.module_at(address))
            and not module.is_support()
            and (function := read_elf(module.path).function_at(address - module.base))
        }
        self.prefetch(inside)
        names = {name for address, name in inside.items() if self.frames(address)}
        return sorted(name for name in names if not name.startswith("ctaudit_"))

    def calls(self, function: int, callee: str) -> list[int]:
        """The instructions of a function that call another by this name."""
        module = self.module_at(function)
        elf = module and read_elf(module.path)
        own = elf and module and elf.function_at(function - module.base)
        if not elf or not own:
            return []
        return [
            instruction.offset
            for instruction in decode(elf.code_at(own.start, own.size), function)
            if instruction.mnemonic == "call"
            and instruction.operands.startswith("0x")
            and self.function_name(int(instruction.operands, 16)) == callee
        ]

    def is_support(self, address: int) -> bool:
        return all(self._is_support(frame) for frame in self.frames(address))

    def label(self, address: int) -> str:
        """An address as an offset in its object, which is the same in every process."""
        module = self.module_at(address)
        return f"{module.path.name}+{address - module.base:#x}" if module else f"{address:#x}"

    def prefetch(self, addresses: Iterable[int]) -> None:
        """Saves one run of the symboliser for each address."""
        wanted = set(addresses)
        for module in self.modules:
            if not module.is_support():
                inside = (a - module.base for a in wanted if module.start <= a < module.end)
                self._table(module).load(inside)

    def frames(self, address: int) -> list[Frame]:
        """The frames at one address, innermost first; several where calls were inlined."""
        module = self.module_at(address)
        if module is None:
            return []
        offset = address - module.base
        places = [] if module.is_support() else self._table(module).places(offset)
        if not places or places[0].file is None:
            places = [SourcePlace(None, None, self.function_name(address))]
        return [
            Frame(
                file=place.file and self.relative(place.file),
                line=place.line,
                function=place.function and place.function.removeprefix(_TARGET_PREFIX),
                object=module.path.name,
                offset=offset,
            )
            for place in places
            if not (place.file and _is_runtime(place.file))
        ]

    def own_frames(self, address: int) -> list[Frame]:
        return [frame for frame in self.frames(address) if not self._is_support(frame)]

    def within_target(self, addresses: Sequence[int]) -> list[int]:
        return list(takewhile(lambda a: self.function_name(a) != _TARGET_CALLER, addresses))

    def stack(self, addresses: Sequence[int]) -> list[Frame]:
        """The frames of a call stack, as far out as the target."""
        inside = self.within_target(addresses)
        self.prefetch(inside)
        return [frame for address in inside for frame in self.frames(address)]

    def blame(self, stack: Sequence[Frame]) -> Frame:
        """The innermost frame that is the user's to fix, not the C library's or compiler's."""
        return next((f for f in stack if not self._is_support(f)), stack[0] if stack else Frame())

    def finding(self, kind: Kind, addresses: Sequence[int]) -> Finding:
        """`addresses` is the instruction, then one inside each call that led there."""
        stack = self.stack(addresses)
        place = self.blame(stack)
        instruction = self.instruction(addresses[0])
        inner = stack[0].function or stack[0].object if stack and stack[0] is not place else None
        return Finding(
            kind=kind,
            **place.model_dump(),
            source=self.source_line(place),
            instruction=str(instruction) if instruction else None,
            disassembly=self._disassembly(addresses[0]),
            function_offset=self._function_offset(place),
            detail=_DETAILS.get(place.function) or (f"inside {inner}" if inner else None),
            stack=stack,
        )

    def source_line(self, frame: Frame) -> str | None:
        return source_line(self._program.folder, frame)

    def _function_offset(self, frame: Frame) -> int | None:
        module = next((m for m in self.modules if m.path.name == frame.object), None)
        if frame.offset is None or module is None or not module.path.is_file():
            return None
        function = read_elf(module.path).function_at(frame.offset)
        return frame.offset - function.start if function else None

    def _disassembly(self, address: int) -> list[Disassembled]:
        module = self.module_at(address)
        if module is None or not module.path.is_file():
            return []
        offset = address - module.base
        return [
            Disassembled(offset=each.offset, text=str(each), leaks=each.offset == offset)
            for each in surroundings(read_elf(module.path), offset)
        ]

    def relative(self, file: str) -> str:
        root = self._program.folder
        return str(Path(file).relative_to(root)) if Path(file).is_relative_to(root) else file

    def _table(self, module: Module) -> LineTable:
        return self._tables.setdefault(module.path, LineTable(module.path))

    def _is_support(self, frame: Frame) -> bool:
        if frame.file:
            return frame.file.startswith(_SYSTEM_HEADERS)
        if _SUPPORT_LIBRARY.match(frame.object or ""):
            return True
        # Linked in, yet without source: libgcc, a static libc or a sanitizer's runtime.
        return frame.object == self._program.path.name and (frame.function or "_")[0] == "_"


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


def _is_runtime(file: str) -> bool:
    if Path(file).name == GENERATED:
        return True
    path = Path(file)
    is_ours = path.is_relative_to(PACKAGE) and "runtime" in path.relative_to(PACKAGE).parts
    return is_ours and path != CONTROLS


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each kind and source line, however often the compiler copied it."""
    kept: dict[tuple[Kind, str, str | None], Finding] = {}
    for finding in findings:
        first = kept.setdefault((finding.kind, finding.place(), finding.function), finding)
        first.secrets = list(dict.fromkeys(first.secrets + finding.secrets))
        if first is not finding and first.reach and finding.reach:
            first.reach.add(finding.reach)
    return list(kept.values())
