"""Edits linked IR where SAW would stop at it, or be slow. No edit changes a defined value."""

import itertools
import re

from ctaudit.toolchain.llvm_ir import Statement, barrier_as_copies, parse, split, value_of

_POISON = re.compile(r'"[^"]*"|(?<![\w@%!.$-])poison(?![\w.$:-])')
# SAW ignores these hints, or knows only the form that older Clangs give them.
_HINT = re.compile(r"(  (tail )?call|declare) void @llvm\.(lifetime|experimental\.noalias)\.")
_FUNCTION = re.compile(r"^define .*?^}$", re.MULTILINE | re.DOTALL)
_NEGATION = re.compile(r"^  (%[\w.]+) = sub (?:nsw )?(i(?:8|16|32|64)) 0, (\S+)$", re.MULTILINE)
_GLOBAL = re.compile(r"^(@\S+) = ((?:[a-z_]+ )*?)(global|constant) (.*)", re.MULTILINE)
_SYMBOL = r'@(?:[-\w.$]+|"[^"]*")'


def rewrite(module: str) -> str:
    names = (f"%ctaudit.{number}" for number in itertools.count())
    lines: list[str] = []
    module = _without_namesakes(_without_constant_pointers(module))
    for original in _FUNCTION.sub(_without_negated_bits, module).split("\n"):
        if _HINT.match(original):
            continue
        line = _undefine(original) if "poison" in original else original
        if " shufflevector " in line:
            lines += _with_whole_mask(parse(line), next(names)) or [line]
        elif " asm " in line and (call := (statement := parse(line)).call()):
            copies = barrier_as_copies(statement, call, next(names))
            lines += [line] if copies is None else copies
        else:
            lines.append(line)
    return "\n".join(lines)


def _without_constant_pointers(module: str) -> str:
    """A constant that points to a variable becomes one.

    SAW fills in every constant first, before a script can allocate any variable.
    """
    variables = {found[1] for found in _GLOBAL.finditer(module) if found[3] == "global"}

    def edit(found: re.Match[str]) -> str:
        points = variables.intersection(re.findall(r"@[-\w.$]+", found[4]))
        return f"{found[1]} = {found[2]}global {found[4]}" if points else found[0]

    edited = _GLOBAL.sub(edit, module)
    return module if edited == module else _without_constant_pointers(edited)


def _without_namesakes(module: str) -> str:
    """Linking renames the second static function f to f.1, which becomes f-1.

    SAW would let an override of f take the calls of f.1 too, where nothing has proved it.
    """
    dotted = {name for name in re.findall(rf"(?m)^define [^@]*({_SYMBOL})", module) if "." in name}
    return re.sub(
        rf'{_SYMBOL}|"[^"]*"',
        lambda found: found[0].replace(".", "-") if found[0] in dotted else found[0],
        module,
    )


def _without_negated_bits(function: re.Match[str]) -> str:
    """The mask 0 - (x & 1) becomes a sign extension. To negate, `rme` runs a whole multiplier."""
    bits = set(re.findall(r"(?m)^  (%[\w.]+) = and i\d+ \S+, 1$", function[0]))

    def edit(found: re.Match[str]) -> str:
        mask, type_, bit = found.groups()
        name = f"%ctaudit.bit.{mask[1:]}"
        extension = f"  {name} = trunc {type_} {bit} to i1\n  {mask} = sext i1 {name} to {type_}"
        return extension if bit in bits else found[0]

    return _NEGATION.sub(edit, function[0])


def _undefine(line: str) -> str:
    """Poison makes SAW panic, while it takes undef for an arbitrary value."""
    return _POISON.sub(lambda found: "undef" if found[0] == "poison" else found[0], line)


def _with_whole_mask(shuffle: Statement, name: str) -> list[str] | None:
    """The assembler turns a mask's undef back into poison, so those lanes select an undef."""
    if shuffle.opcode != "shufflevector":
        return None
    first, second, mask = map(value_of, shuffle.values())
    if "undef" not in mask.text:
        return None
    count = int(mask.type[1:].split()[0])
    lanes = [lane.split()[1] for lane in split(mask.text[1:-1], ",")] if "<" in mask.text else []
    lanes = lanes or ["undef"] * count
    type_ = re.sub(r"\d+", str(count), first.type, count=1)
    filled = ", ".join(f"i32 {0 if lane == 'undef' else lane}" for lane in lanes)
    holes = ", ".join(f"i32 {count if lane == 'undef' else i}" for i, lane in enumerate(lanes))
    return [
        f"  {name} = shufflevector {first}, {second}, {mask.type} <{filled}>",
        f"  {shuffle.result} = shufflevector {type_} {name}, {type_} undef, {mask.type} <{holes}>",
    ]
