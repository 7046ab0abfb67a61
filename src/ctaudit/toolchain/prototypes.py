"""The C type of a function, from an object's debug information."""

import io
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

_SEE_THROUGH = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_BOOLEAN, _SIGNED, _UNSIGNED = 2, (5, 6), (7, 8, 16)


class Shape(Enum):
    VOID = auto()
    POINTER = auto()
    INTEGER = auto()
    # Floating point, vectors, and structures by value.
    OTHER = auto()


class Type(NamedTuple):
    shape: Shape
    # How C spells an integer of this size and sign.
    spelling: str = "uint64_t"
    bits: int = 64


class Prototype(NamedTuple):
    result: Type
    parameters: list[tuple[str | None, Type]]
    is_variadic: bool


def integer(bits: int, signed: bool) -> Type:
    return Type(Shape.INTEGER, f"{'' if signed else 'u'}int{bits}_t", bits)


def read_prototype(path: Path, function: str) -> Prototype | None:
    """None for assembly, and for code that was built without -g."""
    # pyelftools is slow to load, and only --call needs it.
    from elftools.common.exceptions import DWARFError, ELFError
    from elftools.elf.elffile import ELFFile

    found = []
    try:
        file = ELFFile(io.BytesIO(path.read_bytes()))
        units = file.get_dwarf_info().iter_CUs() if file.has_dwarf_info() else ()
        for unit in units:
            top = unit.get_top_DIE()
            if _value(top, "language") == 0x8001:  # An assembler lists functions without types.
                continue
            for entry in top.iter_children():
                if entry.tag == "DW_TAG_subprogram" and _name(entry) == function:
                    if not (rank := _doubts(entry)):
                        return _prototype(entry)
                    found.append((rank, _prototype(entry)))
    except (DWARFError, ELFError):
        pass
    return min(found, key=lambda each: each[0])[1] if found else None


def _doubts(entry: Any) -> int:
    """A static function or an overload may share the name, and a declaration may omit types."""
    is_another = not _value(entry, "external") or _value(entry, "linkage_name")
    return 2 * bool(is_another) + bool(_value(entry, "declaration"))


def _prototype(entry: Any) -> Prototype:
    children = list(entry.iter_children())
    return Prototype(
        _type(entry),
        [(_name(c), _type(c)) for c in children if c.tag == "DW_TAG_formal_parameter"],
        any(child.tag == "DW_TAG_unspecified_parameters" for child in children),
    )


def _type(entry: Any) -> Type:
    if "DW_AT_type" not in entry.attributes:
        return Type(Shape.VOID)
    described = entry.get_DIE_from_attribute("DW_AT_type")
    tag, size = described.tag.removeprefix("DW_TAG_"), _value(described, "byte_size")
    encoding = _value(described, "encoding")
    if tag in _SEE_THROUGH:
        return _type(described)
    if tag in ("pointer_type", "reference_type"):
        return Type(Shape.POINTER)
    if encoding == _BOOLEAN:
        return Type(Shape.INTEGER, "_Bool", 8)
    if size in (1, 2, 4, 8) and (tag == "enumeration_type" or encoding in _SIGNED + _UNSIGNED):
        return integer(8 * size, encoding in _SIGNED)
    return Type(Shape.OTHER)


def _value(entry: Any, attribute: str) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return found and found.value


def _name(entry: Any) -> str | None:
    name = _value(entry, "name")
    return name.decode(errors="replace") if name else None
