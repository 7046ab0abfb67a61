"""Gadgets, and their text format: that of IronMask, with a version line and a few more operators.

#FORMAT 1
#SHARES 2
#IN a
#RANDOMS r
#OUT c
c0 = a0 + r
c1 = a1 + r
"""

import re
from dataclasses import dataclass

from char2.circuit import Gate, Op
from char2.errors import DesignError

FORMAT = 1
MAX_SHARES = 20
MAX_WIRES = 5000

_DIRECTIVES = ("FORMAT", "SHARES", "IN", "RANDOMS", "OUT", "ORDER")
_OPERATORS = {"+": Op.XOR, "^": Op.XOR, "*": Op.AND, "&": Op.AND}
_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_EXPRESSION = re.compile(rf"({_NAME})(?:\s*([+^*&])\s*({_NAME}))?|~\s*({_NAME})")


@dataclass(frozen=True)
class Gadget:
    """The wires are the shares of each input in turn, then the randoms, then one for each gate."""

    shares: int
    inputs: tuple[str, ...]
    randoms: int
    gates: tuple[Gate, ...]
    outputs: dict[str, tuple[int, ...]]
    labels: tuple[str, ...]

    @property
    def input_shares(self) -> int:
        return self.shares * len(self.inputs)


def parse(text: str, name: str) -> Gadget:
    """Errors call the file `name`."""
    try:
        return _assemble(*_split(text))
    except DesignError as error:
        raise DesignError(f"{name}: {error}") from None


def _split(text: str) -> tuple[dict[str, list[str]], list[tuple[int, str]]]:
    """Return the directives' words, and the statements with their line numbers."""
    header: dict[str, list[str]] = {}
    statements = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        # An unknown directive could change the meaning, as a field would, so it is no comment.
        if directive := re.match(r"\s*#([A-Za-z]\w*)([^#]*)", line):
            key = directive[1].upper()
            if key not in _DIRECTIVES:
                raise DesignError(
                    f"line {number}: #{directive[1][:40]} is not among #{', #'.join(_DIRECTIVES)}; "
                    "a comment has a space after the #"
                )
            if key in header:
                raise DesignError(f"line {number}: a second #{key}")
            header[key] = directive[2].replace(",", " ").split()
            if key == "FORMAT" and header[key] != [str(FORMAT)]:
                raise DesignError(f"line {number}: this char2 reads only #FORMAT {FORMAT}")
        elif statement := line.partition("#")[0].strip():
            statements.append((number, statement.removesuffix(";")))
    return header, statements


def _assemble(header: dict[str, list[str]], statements: list[tuple[int, str]]) -> Gadget:
    for key in "SHARES", "IN", "OUT":
        if not header.get(key):
            raise DesignError(f"#{key} is missing or empty")
    shares = _share_count(" ".join(header["SHARES"]))
    inputs, randoms, outputs = (header.get(key, []) for key in ("IN", "RANDOMS", "OUT"))
    if shares * len(inputs + outputs) + len(randoms) + len(statements) > MAX_WIRES:
        raise DesignError(f"it exceeds the limit of {MAX_WIRES} shares, randoms and statements")
    share_names = {name: [f"{name}{i}" for i in range(shares)] for name in inputs + outputs}
    labels = [share for name in inputs for share in share_names[name]] + randoms
    _check_names(inputs)
    _check_names(outputs)
    _check_names(labels)
    _check_names([share for name in outputs for share in share_names[name]])

    wires = {label: wire for wire, label in enumerate(labels)}
    assigned = set()
    gates = []
    for number, statement in statements:
        target, op, operands = _statement(number, statement)
        for operand in operands:
            if operand not in wires:
                raise DesignError(
                    f"line {number}: {operand} is no input share or random, and has no value yet"
                )
        read = tuple(wires[operand] for operand in operands)
        assigned.add(target)
        if op is None:
            wires[target] = read[0]
        else:
            wires[target] = len(labels)
            gates.append(Gate(op, read))
            labels.append(f"line {number}: {' '.join(statement.split())}")
    for name in outputs:
        for share in share_names[name]:
            if share not in assigned and name not in inputs:
                raise DesignError(f"the output share {share} is never assigned")
    results = {name: tuple(wires[share] for share in share_names[name]) for name in outputs}
    return Gadget(shares, tuple(inputs), len(randoms), tuple(gates), results, tuple(labels))


def _share_count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text) or not 2 <= int(text) <= MAX_SHARES:
        raise DesignError(f"#SHARES must be from 2 to {MAX_SHARES}, not {text[:40]!r}")
    return int(text)


def _check_names(names: list[str]) -> None:
    seen = set()
    for name in names:
        if not re.fullmatch(_NAME, name):
            raise DesignError(f"{name[:40]!r} is not a name: use letters, digits and _")
        if name in seen:
            raise DesignError(f"{name} is declared twice")
        seen.add(name)


def _statement(number: int, text: str) -> tuple[str, Op | None, list[str]]:
    """Return the target, the operation (None for a copy) and the operands."""
    target, _, expression = (part.strip() for part in text.partition("="))
    # A register stops only glitches, which are not modelled.
    if expression.startswith("![") and expression.endswith("]"):
        expression = expression[2:-1].strip()
    match = _EXPRESSION.fullmatch(expression)
    if not match or not re.fullmatch(_NAME, target):
        raise DesignError(
            f"line {number}: expected 'x = y + z', 'x = y * z', 'x = ~y' or 'x = y', not "
            f"{text[:60]!r}; a line has one operation, because their order matters"
        )
    first, operator, second, inverted = match.groups()
    if inverted:
        return target, Op.INV, [inverted]
    return (target, _OPERATORS[operator], [first, second]) if operator else (target, None, [first])
