"""Just enough reading of textual LLVM IR, as Clang 14 and later print it, to edit it by line."""

import re
from typing import NamedTuple

_NAME = r'(?:[-\w.$]+|"[^"]*")'
_STATEMENT = re.compile(
    rf"  (?:(%{_NAME}) = )?(?:(?:must|no)?tail )?([a-z_]+)\b ?(.*?)((?:, ![\w.]+ !\d+)*)"
)
_CALLEE = re.compile(rf'(?:([@%]{_NAME})|\basm [a-z ]*"([^"]*)", "([^"]*)")\(')
_TOKEN = re.compile(r'"[^"]*"|[][(){}<>, ]')
_FLAGS = re.compile(
    r"(?:(?:nuw|nsw|exact|nneg|fast|nnan|ninf|nsz|arcp|contract|afn|reassoc|noundef|zeroext|signext"
    r"|range\([^)]*\)|nofpclass\([^)]*\)) )*"
)
_ATTRIBUTES = re.compile(r"(?:(?:noundef|nonnull|immarg|align \d+|(?:elementtype|range)\(.*?\)) )*")
_SCALAR_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}


class Value(NamedTuple):
    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def is_pointer(self) -> bool:
        return bool(re.search(r"\bptr\b|\*", self.type))


class Call(NamedTuple):
    # Empty for inline assembly.
    callee: str
    template: str
    constraints: list[str]
    arguments: list[Value]


class Statement(NamedTuple):
    result: str
    opcode: str
    operands: str
    # ", !dbg !N", or empty.
    location: str

    def values(self) -> list[str]:
        return split(self.operands[_end_of(_FLAGS, self.operands) :], ",")

    def first(self) -> Value:
        """The first operand; for a call, only the type is meaningful, and is the result's."""
        return value_of(self.values()[0])

    def call(self) -> Call | None:
        found = _CALLEE.search(self.operands)
        if self.opcode not in ("call", "invoke", "callbr") or not found:
            return None
        inside = split(self.operands[found.end() - 1 :], " ")[0][1:-1]
        arguments = [value_of(text) for text in split(inside, ",")]
        return Call(found[1] or "", found[2] or "", (found[3] or "").split(","), arguments)


def parse(line: str) -> Statement:
    """A line that holds no instruction gets an empty opcode."""
    found = _STATEMENT.fullmatch(line)
    if not found:
        return Statement("", "", "", "")
    location = re.search(r", !dbg !\d+", found[4])
    return Statement(found[1] or "", found[2], found[3], location[0] if location else "")


def split(text: str, separator: str) -> list[str]:
    """Splits outside brackets and quotes."""
    parts, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "([{<") - (token[0] in ")]}>")
        if depth == 0 and token[0] == separator:
            parts.append(text[start : token.start()])
            start = token.end()
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def value_of(text: str) -> Value:
    first, *words = split(text, " ")
    while words and words[0].startswith(("(", "addrspace")):  # A pointer to a function, before 15.
        first += " " + words.pop(0)
    rest = " ".join(words)
    return Value(first, rest[_end_of(_ATTRIBUTES, rest) :])


def bits_of(type_: str) -> int | None:
    """The width of a number, or of a vector of numbers."""
    if vector := re.fullmatch(r"<(\d+) x (\w+)>", type_):
        lane = bits_of(vector[2])
        return lane and int(vector[1]) * lane
    return int(type_[1:]) if re.fullmatch(r"i\d+", type_) else _SCALAR_BITS.get(type_)


def _end_of(prefix: re.Pattern[str], text: str) -> int:
    found = prefix.match(text)
    return found.end() if found else 0
