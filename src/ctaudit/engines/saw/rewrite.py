"""Edits linked IR where SAW would stop at it. No edit changes a defined value."""

import itertools
import re

from ctaudit.toolchain.llvm_ir import Call, Statement, Value, parse, split, value_of

_POISON = re.compile(r'"[^"]*"|(?<![\w@%!.$-])poison(?![\w.$:-])')
# SAW ignores these hints, or knows only the form that older Clangs give them.
_HINT = re.compile(r"(  (tail )?call|declare) void @llvm\.(lifetime|experimental\.noalias)\.")
_BLANK = re.compile(r"(\\0[9A]|[ ;])*")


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
            copies = _barrier_as_copies(statement, call, next(names))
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


def _barrier_as_copies(statement: Statement, call: Call, name: str) -> list[str] | None:
    """Empty assembly leaves each input where it is. None if this is any other assembly."""
    if call.callee or statement.opcode != "call" or not _BLANK.fullmatch(call.template):
        return None
    outputs = [text for text in call.constraints if text.startswith("=")]
    places = iter(call.arguments)
    in_memory = {number: next(places) for number, text in enumerate(outputs) if "*" in text}
    choices = (text.split("|")[0] for text in call.constraints[len(outputs) :])
    tied = {int(n): value for n, value in zip(choices, places, strict=False) if n.isdigit()}
    lines = [f"  store {tied[n]}, {place}, align 1" for n, place in in_memory.items() if n in tied]
    returned = [number for number in range(len(outputs)) if number not in in_memory]
    if not returned:
        return lines
    type_ = statement.first().type
    types = split(type_[1:-1], ",") if len(returned) > 1 else [type_]
    if [tied[n].type for n in returned if n in tied] != types:
        return None
    result = tied[returned[0]]
    if len(returned) > 1:
        result = Value(type_, "zeroinitializer")
        for field, number in enumerate(returned):
            lines.append(f"  {name}.{field} = insertvalue {result}, {tied[number]}, {field}")
            result = Value(type_, f"{name}.{field}")
    return [*lines, f"  {statement.result} = select i1 true, {result}, {result}"]
