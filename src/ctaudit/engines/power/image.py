"""A program for the Cortex-M4 as it lies in memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

STACK = range(0x2000_0000, 0x2004_0000)


class Segment(NamedTuple):
    start: int
    contents: bytes
    is_writable: bool


@dataclass(frozen=True)
class Image:
    segments: list[Segment]
    # Without the bit that marks Thumb code.
    symbols: dict[str, int]
    # The addresses that each variable and each function takes up.
    variables: list[range]
    functions: list[range]

    def services(self) -> dict[int, str]:
        """The runtime's functions that the simulator carries out, without their prefix."""
        start, end = self.symbols["ctaudit_services_start"], self.symbols["ctaudit_services_end"]
        return {
            address: name.removeprefix("ctaudit_")
            for name, address in self.symbols.items()
            if start <= address < end and name.startswith("ctaudit_") and "_services_" not in name
        }


def load_image(path: Path) -> Image:
    with path.open("rb") as file:
        elf = ELFFile(file)
        segments = [
            Segment(
                each["p_vaddr"],
                each.data().ljust(each["p_memsz"], b"\0"),
                bool(each["p_flags"] & P_FLAGS.PF_W),
            )
            for each in elf.iter_segments("PT_LOAD")
        ]
        symbols: dict[str, int] = {}
        extents: dict[str, list[range]] = {"STT_OBJECT": [], "STT_FUNC": []}
        for symbol in elf.get_section_by_name(".symtab").iter_symbols():
            kind = symbol["st_info"]["type"]
            start = symbols[symbol.name] = symbol["st_value"] & ~int(kind == "STT_FUNC")
            if kind in extents:
                extents[kind].append(range(start, start + symbol["st_size"]))
    segments.append(Segment(STACK.start, bytes(len(STACK)), True))
    return Image(segments, symbols, extents["STT_OBJECT"], extents["STT_FUNC"])
