"""Edits linked IR where SAW would stop at it. No edit changes a defined value."""

import itertools
import re

from ctaudit.toolchain.llvm_ir import Statement, barrier_as_copies, parse, split, value_of

_POISON = re.compile(r'"[^"]*"|(?<![\w@%!.$-])poison(?![\w.$:-])')
# SAW ignores these hints, or knows only the form that older Clangs give them.
_HINT = re.compile(r"(  (tail )?call|declare) void @llvm\.(lifetime|experimental\.noalias)\.")


def rewrite(module: str) -> str:
    names = (f"%ctaudit.{number}" for number in itertools.count())
    lines: list[str] = []
    for original in module.split("\n"):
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
