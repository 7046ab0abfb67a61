"""The debugging entries of a linked file, in DWARF 2 to 5.

pyelftools reads no split DWARF, and readelf gives it wrong names.
"""

import functools
import io
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ctaudit.model.errors import BuildError
from ctaudit.toolchain.tools import run_tool

# How a form is stored: a count of bytes, or one of these.
_LEB, _OFFSET, _ADDRESS, _TEXT = "leb", "offset", "address", "text"
_SIZES: dict[str, int | str] = {
    **dict.fromkeys(["flag_present", "implicit_const"], 0),
    **dict.fromkeys(["flag", "data1", "ref1", "strx1", "addrx1", "block1"], 1),
    **dict.fromkeys(["data2", "ref2", "strx2", "addrx2", "block2"], 2),
    **dict.fromkeys(["strx3", "addrx3"], 3),
    **dict.fromkeys(["data4", "ref4", "strx4", "addrx4", "block4"], 4),
    **dict.fromkeys(["data8", "ref8", "ref_sig8"], 8),
    **dict.fromkeys(["udata", "sdata", "ref_udata", "strx", "addrx", "block", "exprloc"], _LEB),
    **dict.fromkeys(["loclistx", "rnglistx", "GNU_addr_index", "GNU_str_index"], _LEB),
    **dict.fromkeys(["strp", "line_strp", "sec_offset", "ref_addr"], _OFFSET),
    "data16": 16,
    "addr": _ADDRESS,
    "string": _TEXT,
}
# What version 5 adds to the header of each kind of unit: an identifier, and the place of a type.
_TYPE_UNITS, _SPLIT_UNITS = (2, 6), (4, 5)
_COMPRESSED = 0x800


class UnreadableError(BuildError):
    """A file has debug information, but not all of it can be read."""


@dataclass
class Entry:
    """Tags, attributes and forms have their names without the prefix, such as DW_TAG_."""

    tag: str
    unit: "_Unit"
    attributes: dict[str, tuple[str, Any]] = field(default_factory=dict)
    children: list[Self] = field(default_factory=list)

    def get(self, attribute: str) -> Any:
        """A number, a text or another entry; None if the entry lacks the attribute."""
        if attribute not in self.attributes:
            return None
        try:
            return self.unit.resolve(*self.attributes[attribute])
        except (LookupError, ValueError):
            raise UnreadableError(f"DW_AT_{attribute} points outside its section") from None


@dataclass
class _Unit:
    sections: dict[str, bytes]
    # Those of the whole file, by their offsets.
    entries: dict[int, Entry]
    start: int
    offset_size: int
    strings_base: int

    def resolve(self, form: str, value: Any) -> Any:
        if form.startswith("strx") or form == "GNU_str_index":
            table = _Cursor(
                self.sections["str_offsets"], self.strings_base + value * self.offset_size
            )
            form, value = "strp", table.number(self.offset_size)
        if form in ("strp", "line_strp"):
            return _Cursor(self.sections[form.removesuffix("p")], value).text()
        if form.startswith("ref"):
            return self.entries[value if form == "ref_addr" else self.start + value]
        return value


@dataclass
class _Cursor:
    data: bytes
    at: int = 0

    def number(self, size: int) -> int:
        self.at += size
        if self.at > len(self.data):
            raise ValueError("a section is cut short")
        return int.from_bytes(self.data[self.at - size : self.at], "little")

    def leb(self) -> int:
        value = shift = 0
        while (byte := self.number(1)) > 127:
            value, shift = value | (byte & 127) << shift, shift + 7
        return value | byte << shift

    def text(self) -> str:
        start, self.at = self.at, self.data.index(0, self.at) + 1
        return os.fsdecode(self.data[start : self.at - 1])


def read_units(path: Path) -> list[Entry]:
    """The top entry of each unit, with those in split and separate debug files."""
    # pyelftools is slow to load, and only --call needs it.
    from elftools.common.exceptions import ELFError

    try:
        units = [*_units(_sections(path))]
    except (LookupError, ValueError, ELFError) as error:
        raise UnreadableError(f"{path.name} holds damaged or unknown DWARF ({error})") from None
    for top in [*units]:
        if name := top.get("dwo_name") or top.get("GNU_dwo_name"):
            split = Path(top.get("comp_dir") or "", name)
            if top.unit.sections.get("is_split"):
                continue
            if not split.is_file():
                raise UnreadableError(f"{split} is missing")
            units += read_units(split)
    return units


def _sections(path: Path) -> dict[str, bytes]:
    from elftools.elf.elffile import ELFFile

    sections = {s.name: s for s in ELFFile(io.BytesIO(path.read_bytes())).iter_sections()}
    if any(
        s["sh_flags"] & _COMPRESSED or name.startswith(".zdebug") for name, s in sections.items()
    ):
        with tempfile.NamedTemporaryFile() as plain:
            run_tool(["objcopy", "--decompress-debug-sections", path, plain.name])
            whole = ELFFile(io.BytesIO(Path(plain.name).read_bytes()))
            sections = {s.name: s for s in whole.iter_sections()}
    if ".debug_info" not in sections and ".gnu_debuglink" in sections:
        name, folder = _Cursor(sections[".gnu_debuglink"].data()).text(), path.resolve().parent
        for separate in folder / name, folder / ".debug" / name:
            if separate.is_file() and not separate.samefile(path):
                return _sections(separate)
    found = {
        name.removeprefix(".debug_").removesuffix(".dwo"): section.data()
        for name, section in sections.items()
        if name.startswith(".debug_")
    }
    return found | {"is_split": b"yes" * (".debug_info.dwo" in sections)}


def _units(sections: dict[str, bytes]) -> Iterator[Entry]:
    cursor, entries = _Cursor(sections.get("info", b"")), dict[int, Entry]()
    while cursor.at < len(cursor.data):
        start, length, offset_size = cursor.at, cursor.number(4), 4
        if length == 0xFFFFFFFF:
            length, offset_size = cursor.number(8), 8
        end, version = cursor.at + length, cursor.number(2)
        if version == 5:
            kind, address_size, table = (cursor.number(n) for n in (1, 1, offset_size))
            cursor.at += 8 + offset_size if kind in _TYPE_UNITS else 8 * (kind in _SPLIT_UNITS)
        elif 2 <= version < 5:
            table, address_size = cursor.number(offset_size), cursor.number(1)
        else:
            raise ValueError(f"version {version}")
        # A split unit names no base: its strings follow the header of their table.
        unit = _Unit(sections, entries, start, offset_size, 2 * offset_size * (version == 5))
        sizes = {
            form: {_OFFSET: offset_size, _ADDRESS: address_size}.get(str(size), size)
            for form, size in _SIZES.items()
        }
        sizes["ref_addr"] = address_size if version == 2 else offset_size
        top = _tree(cursor, end, unit, _abbreviations(_Cursor(sections["abbrev"], table)), sizes)
        unit.strings_base = top.get("str_offsets_base") or unit.strings_base
        yield top
        cursor.at = end


# By its code: an entry's tag, whether it has children, and each attribute's form and constant.
_Abbreviations = dict[int, tuple[str, bool, list[tuple[str, str, int]]]]


def _abbreviations(cursor: _Cursor) -> _Abbreviations:
    tags, attributes, forms = _names()
    table: _Abbreviations = {}
    while code := cursor.leb():
        table[code] = tags.get(cursor.leb(), ""), bool(cursor.number(1)), []
        while any(pair := (cursor.leb(), cursor.leb())):
            form = forms[pair[1]]
            constant = cursor.leb() if form == "implicit_const" else 1
            table[code][2].append((attributes.get(pair[0], ""), form, constant))
    return table


@functools.cache
def _names() -> list[dict[int, str]]:
    from elftools.dwarf.enums import ENUM_DW_AT, ENUM_DW_FORM, ENUM_DW_TAG

    return [
        {code: name.split("_", 2)[2] for name, code in names.items() if name.startswith("DW_")}
        for names in (ENUM_DW_TAG, ENUM_DW_AT, ENUM_DW_FORM)
    ]


def _tree(
    cursor: _Cursor, end: int, unit: _Unit, table: _Abbreviations, sizes: dict[str, int | str]
) -> Entry:
    parents = [root := Entry("", unit)]
    while cursor.at < end and parents:
        offset, code = cursor.at, cursor.leb()
        if not code:
            parents.pop()
            continue
        tag, has_children, attributes = table[code]
        entry = unit.entries[offset] = Entry(tag, unit)
        for name, form, constant in attributes:
            value: Any
            size = sizes[form]
            if isinstance(size, int):
                value = cursor.number(size) if size else constant
            else:
                value = cursor.leb() if size == _LEB else cursor.text()
            if form.startswith(("block", "exprloc")):
                cursor.at += value
            entry.attributes[name] = form, value
        parents[-1].children.append(entry)
        parents += [entry] * has_children
    return root.children[0]
