"""Reads tables of numbers as people paste or save them: plain, CSV, source code, LaTeX or JSON."""

import json
import math
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from char2.errors import DesignError
from char2.files import name_of, read_text

SCHEMA = 1
"""The version of the JSON that the commands write and read back."""

_MAX_ENTRIES = 1 << 16
# A spreadsheet's error value, such as #N/A or #DIV/0!, is no comment. Nor is a /* that never
# ends, which is matched so that the search for its end is not repeated.
_COMMENT = re.compile(r"/\*.*?\*/|(?P<unended>/\*.*)|(?://|#(?!N/A|[A-Z/0]+[!?]))[^\n]*", re.DOTALL)
# Terminal colours, Markdown fences and the end-of-file mark of DOS.
_DECORATION = re.compile(r"\x1b\[[0-9;]*m|```(?:[a-z+]+$)?|\x1a", re.MULTILINE)
_FROM_FULL_WIDTH = {0xFEE0 + code: code for code in range(0x21, 0x7F)}
_EMPTY_CELL = re.compile(r"\w *([,;&]) *\1[ ,;&]*\w")
# What surrounds a table in source code: LaTeX commands, calls, keyword arguments, Markdown rules.
_WRAPPING = re.compile(
    r"\\begin\{(?:array|tabular)\}\{[^}\n]*\}|\\(?:begin|end)\{[\w*]+\}|\\[a-z]+"
    r"|\bdtype *= *[\w.]+|\bnew +\w+ *(?:\[\])+|\(byte\)|:?-{3,}:?|\Asep=."
    r"|\b(?![a-fA-F][0-9a-fA-F]*\b)[A-Za-z_][\w.]{0,40}!?(?=[(\[])"
)
_OPENING, _CLOSING = "[{(", "]})"
_TOKEN = re.compile(r"""[\[\]{}()]|[^\s\[\]{}(),;|&$\\"'`\u200b\ufeff\u2018-\u201d\u27e8\u27e9]+""")
_NUMBER = re.compile(
    r"(?:0x(?P<hex>[0-9a-f]{1,40})|0b(?P<binary>[01]{3,40})|(?P<bare>[0-9a-f]{1,40})(?:\.0*)?"
    r"|(?P<scientific>[0-9](?:\.[0-9]{1,40})?e\+[0-9]{1,2}))"
    r"(?:_?u(?:8|16|32)|ul{0,2}|l{1,2})?",
    re.IGNORECASE,
)


class Base(StrEnum):
    """How to read numbers that have no prefix."""

    DECIMAL = "dec"
    HEXADECIMAL = "hex"


@dataclass(frozen=True)
class Entry:
    text: str
    place: str

    def __str__(self) -> str:
        shown = self.text if len(self.text) <= 24 else f"{self.text[:24]}..."
        return f"{shown!r} ({self.place})"


@dataclass(frozen=True)
class Table:
    """Entries as they were written. Rows are the innermost brackets, or else the lines."""

    name: str
    rows: list[list[Entry]]
    bracketed: bool
    properties: dict[str, object] = field(default_factory=dict)

    @property
    def entries(self) -> list[Entry]:
        return [entry for row in self.rows for entry in row]

    def error(self, message: str) -> DesignError:
        return DesignError(f"{self.name}: {message}")

    def check_entries(self) -> None:
        for entry in self.entries:
            self._match(entry)

    def numbers(self, bits: int, base: Base | None, advice: str = "") -> tuple[list[int], Base]:
        """Return the entries, each below 2**bits, and the base in which they were read."""
        base = base or self._evident_base(bits)
        values = self._values(base)
        for index, (entry, value) in enumerate(zip(self.entries, values, strict=True)):
            if value >> bits:
                reading = "" if entry.text == str(value) else f" is {value} and"
                raise self.error(
                    f"entry {index}, {entry},{reading} does not fit in {bits} bits{advice}"
                )
        return values, base

    def _match(self, entry: Entry) -> re.Match[str]:
        match = _NUMBER.fullmatch(entry.text)
        if not match or Fraction(match["scientific"] or 0) % 1:
            raise self.error(f"{entry} is not a whole number from 0 up; comments start with #")
        return match

    def _values(self, base: Base) -> list[int]:
        values = []
        for entry in self.entries:
            match = self._match(entry)
            if match["hex"] or match["binary"]:
                values.append(int(match["hex"], 16) if match["hex"] else int(match["binary"], 2))
            elif match["scientific"]:
                values.append(int(Fraction(match["scientific"])))
            elif base is Base.HEXADECIMAL or match["bare"].isdigit():
                values.append(int(match["bare"], 10 if base is Base.DECIMAL else 16))
            else:
                raise self.error(f"{entry} is not a decimal number")
        return values

    def _evident_base(self, bits: int) -> Base:
        bare = [digits for entry in self.entries if (digits := self._match(entry)["bare"])]
        prefixed = all(self._match(entry)["hex"] for entry in self.entries)
        if prefixed or not all(digits.isdigit() for digits in bare):
            return Base.HEXADECIMAL
        decimal, hexadecimal = self._values(Base.DECIMAL), self._values(Base.HEXADECIMAL)
        differing = [
            e for e, d, h in zip(self.entries, decimal, hexadecimal, strict=True) if d != h
        ]
        # In source code and JSON, 10 is ten. In C, 010 is eight.
        if self.bracketed and (padded := [e for e in differing if e.text.startswith("0")]):
            raise self.error(f"{padded[0]} has a leading zero; give --base dec or --base hex")
        if differing and not self.bracketed and not max(hexadecimal) >> bits:
            raise self.error(
                f"{differing[0]} could be decimal or hexadecimal; give --base dec or --base hex"
            )
        return Base.DECIMAL


def read_table(source: str, keys: Sequence[str]) -> Table:
    """Read a file, standard input (`-`) or the numbers themselves.

    In a JSON object, the table is under one of `keys`, or else is the only list.
    """
    if source == "-" and sys.stdin.isatty():
        print("Paste the table, then press Ctrl-D.", file=sys.stderr)
    looks_like_numbers = re.search(r"[0-9][\s,]|^[0-9a-fA-F]{16,}$", source)
    looks_like_file = os.path.lexists(source) or re.search(r"\.[A-Za-z]\w*$", source)
    if looks_like_numbers and not looks_like_file:
        return parse_table(source, "the argument", keys)
    return parse_table(read_text(source), name_of(source), keys)


def parse_table(text: str, name: str, keys: Sequence[str]) -> Table:
    text = _DECORATION.sub("", re.sub(r"\r\n?", "\n", text)).translate(_FROM_FULL_WIDTH)
    try:
        if re.match(r'\s*\{\s*"[^"\n]*"\s*:', _blank(_COMMENT, text)):
            table = _from_json(text, name, keys)
        else:
            table = _from_text(_blank(_COMMENT, text), name)
    except DesignError as error:
        raise DesignError(f"{name}: {error}") from None
    if not table.rows:
        raise table.error("there are no numbers in it")
    return table


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Remove the matches, but for those of a named group, and keep the line numbers."""
    return pattern.sub(lambda m: m[0] if m.lastgroup else " " + "\n" * m[0].count("\n"), text)


def _from_text(text: str, name: str) -> Table:
    *declarations, body = _blank(_WRAPPING, text).split("=")
    if len(declarations) > 1:
        raise DesignError(f"it has {len(declarations)} assignments; keep only the table's")
    first_line = 1 + sum(part.count("\n") for part in declarations)
    bracketed = any(bracket in body for bracket in _OPENING)
    rows: list[list[Entry]] = [[]]
    depth = count = 0
    for number, line in enumerate(body.split("\n"), first_line):
        tokens = _TOKEN.findall(line)
        if not line or (not count and _is_title(tokens)):
            continue
        count += sum(token not in _OPENING + _CLOSING for token in tokens)
        _check_count(count)
        if _EMPTY_CELL.search(line):
            raise DesignError(f"line {number} has an empty cell")
        for token in tokens:
            if token in _OPENING + _CLOSING:
                depth += 1 if token in _OPENING else -1
                rows.append([])
            else:
                rows[-1].append(Entry(token, f"line {number}"))
        if not bracketed:
            rows.append([])
    if depth:
        raise DesignError("its brackets do not match; is part of it missing?")
    table = Table(name, [row for row in rows if row], bracketed)
    if declared := re.search(r"((?:\[\s*[0-9]{1,9}\s*\]\s*){1,8})=", text):
        size = math.prod(map(int, re.findall("[0-9]+", declared[1])))
        if size != len(table.entries):
            raise DesignError(f"it declares {size} entries and holds {len(table.entries)}")
    return table


def _check_count(entries: int) -> None:
    if entries > _MAX_ENTRIES:
        raise DesignError(f"it holds more than {_MAX_ENTRIES} entries, the limit for any table")


def _is_title(tokens: list[str]) -> bool:
    """A title starts with a word, holds no number and leaves no bracket open."""
    if not tokens or not tokens[0][0].isalpha() or re.fullmatch("[0-9a-fA-F]+", tokens[0]):
        return False
    numbers = [token for token in tokens if _NUMBER.fullmatch(token)]
    return not numbers and sum((t in _OPENING) - (t in _CLOSING) for t in tokens) == 0


def _from_json(text: str, name: str, keys: Sequence[str]) -> Table:
    leniency = re.compile(rf'("(?:[^"\\]|\\.)*")|{_COMMENT.pattern}|,(?=\s*[\]}}])', re.DOTALL)
    for _ in "comments", "then the commas that they hid":
        text = leniency.sub(lambda m: m[1] or m["unended"] or "\n" * m[0].count("\n"), text)
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats, parse_float=_whole)
    except (ValueError, RecursionError) as error:
        raise DesignError(f"cannot read the JSON: {error}") from None
    if document.get("schema", SCHEMA) not in (SCHEMA, str(SCHEMA)):
        raise DesignError(f"its schema is {document['schema']!r}; this char2 reads {SCHEMA}")
    found = [key for key in keys if key in document]
    found = found or [key for key, value in document.items() if isinstance(value, list)]
    if len(found) != 1 or not isinstance(items := document[found[0]], list):
        raise DesignError(f'expected one list in the JSON object, under "{keys[0]}"')
    nested = all(isinstance(item, list) for item in items)
    _check_count(sum(map(len, items)) if nested else len(items))
    rows = [
        [
            Entry(str(item).strip(), f"{found[0]}{f'[{i}]' * nested}[{j}]")
            for j, item in enumerate(row)
        ]
        for i, row in enumerate(items if nested else [items])
    ]
    quoted = any(isinstance(item, str) for row in (items if nested else [items]) for item in row)
    return Table(name, [row for row in rows if row], not quoted, document)


def _whole(text: str) -> float:
    return int(value) if (value := float(text)).is_integer() else value


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    document: dict[str, object] = {}
    for key, value in pairs:
        if repr(document.setdefault(key.lower(), value)) != repr(value):
            raise ValueError(f"the key {key!r} has two values")
    return document
