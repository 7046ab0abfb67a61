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
# Comments, white space and separators, in a template of assembly.
_NO_CODE = re.compile(r"/\*.*?\*/|(#|//).*?(\\0A|$)|\\0[9A]|[ ;]")
_SCALAR_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}


class Value(NamedTuple):
    type: str
    text: str

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def is_pointer(self) -> bool:
        return bool(re.search(r"\bptr\b|\*", self.type))


class CallSite(NamedTuple):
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

    def call(self) -> CallSite | None:
        found = _CALLEE.search(self.operands)
        if self.opcode not in ("call", "invoke", "callbr") or not found:
            return None
        inside = split(self.operands[found.end() - 1 :], " ")[0][1:-1]
        arguments = [value_of(text) for text in split(inside, ",")]
        return CallSite(found[1] or "", found[2] or "", (found[3] or "").split(","), arguments)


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


def barrier_as_copies(statement: Statement, call: CallSite, name: str) -> list[str] | None:
    """The lines that can replace empty assembly, which leaves each input where it is.

    None if this is any other call. The values that the lines define start with `name`.
    """
    if call.callee or statement.opcode != "call" or _NO_CODE.sub("", call.template):
        return None
    outputs = [text for text in call.constraints if text.startswith("=")]
    places = iter(call.arguments)
    in_memory = {number: next(places) for number, text in enumerate(outputs) if "*" in text}
    choices = (text.split("|")[0] for text in call.constraints[len(outputs) :])
    tied = {int(n): value for n, value in zip(choices, places, strict=False) if n.isdigit()}
    steps = [f"store {tied[n]}, {place}, align 1" for n, place in in_memory.items() if n in tied]
    if returned := [number for number in range(len(outputs)) if number not in in_memory]:
        type_ = statement.first().type
        types = split(type_[1:-1], ",") if len(returned) > 1 else [type_]
        if [tied[n].type for n in returned if n in tied] != types:
            return None
        result = tied[returned[0]]
        if len(returned) > 1:
            result = Value(type_, "zeroinitializer")
            for field, number in enumerate(returned):
                steps.append(f"{name}.{field} = insertvalue {result}, {tied[number]}, {field}")
                result = Value(type_, f"{name}.{field}")
        steps.append(f"{statement.result} = select i1 true, {result}, {result}")
    return [f"  {step}{statement.location}" for step in steps]


def _end_of(prefix: re.Pattern[str], text: str) -> int:
    found = prefix.match(text)
    return found.end() if found else 0
