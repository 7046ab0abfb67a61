"""Edits optimised IR before MemorySanitizer sees it, where the sanitizer would lose a secret.

It is built to avoid false reports of uninitialised memory, so it drops or narrows taint in many
places. No edit here changes a value. Names that start with ctaudit_msan_ are in runtime/msan/.
"""

import itertools
import re

from ctaudit.toolchain.llvm_ir import CallSite, Statement, Value, barrier_as_copies, bits_of, parse

SECTION = "ctaudit_instrumented"
_DECLARATIONS = """
declare void @ctaudit_msan_copy(ptr, ptr, i64)
declare void @ctaudit_msan_fill(ptr, i8, i64)
declare void @ctaudit_msan_jump(ptr)
declare i64 @ctaudit_msan_random()
"""
_MEMORY = re.compile(r"@llvm\.mem(cpy|move|set)(\.inline)?(\.p0(i8)?)+\.i64")
_HARDWARE_RANDOM = re.compile(r"@llvm\.x86\.rd(?:rand|seed)\.(\d+)")
# The sanitizer follows these bit for bit.
_EXACT = re.compile(
    r"@llvm\.(bswap|fsh[lr]|expect|is\.constant|vector\.reduce\.(and|or|xor)"
    r"|x86\.(sse2|avx2|avx512)\.ps(ll|rl|ra)i?)\."
)
_MIXING = ("udiv", "sdiv", "urem", "srem", "fadd", "fsub", "fmul", "fdiv", "frem")
_CONVERSIONS = ("sitofp", "uitofp", "fptosi", "fptoui", "fpext", "fptrunc")


def prepare(module: str) -> str:
    editor = _Editor(set(re.findall(r"(?m)^attributes (#\d+) = .* naked ", module)))
    return "\n".join(map(editor.edit, module.split("\n"))) + _DECLARATIONS


def is_mixing(statement: Statement, call: CallSite) -> bool:
    """Whether this is an intrinsic whose whole result is made secret by any secret argument."""
    return (
        call.callee.startswith("@llvm.")
        and not _EXACT.match(call.callee)
        and bool(statement.result and call.arguments)
        and all(bits_of(argument.type) for argument in call.arguments)
        and bool(bits_of(type_ := statement.first().type) or type_.startswith("{"))
    )


class _Editor:
    def __init__(self, naked_groups: set[str]) -> None:
        self._naked_groups = naked_groups
        self._numbers = itertools.count()
        self._lines: list[str] = []
        self._location = ""

    def edit(self, line: str) -> str:
        # A naked function is assembly, and stays outside the section.
        if line.startswith("define ") and self._naked_groups.isdisjoint(line.split()):
            line = re.sub(r' section "[^"]*"', "", line)
            return re.sub(r" (#\d+)(?!.* #\d)", rf' sanitize_memory \1 section "{SECTION}"', line)
        if line.startswith("attributes "):
            return line.replace(" disable_sanitizer_instrumentation", "")
        statement = parse(line)
        self._lines, self._location = [], statement.location
        if call := statement.call():
            self._edit_call(line, statement, call)
        elif statement.opcode == "freeze":  # The sanitizer takes a frozen value for public.
            self._let(f"select i1 true, {statement.first()}, {statement.first()}", statement.result)
        elif statement.opcode == "store" and statement.operands.startswith("atomic "):
            # And likewise an atomic one. A target that starts a thread is not judged.
            return re.sub(r"atomic (.*?)( syncscope\S+)? \w+(, align)", r"\1\3", line)
        elif statement.opcode in _MIXING:
            first = statement.first()
            self._mix(statement, first.type, [first, Value(first.type, statement.values()[1])])
        elif statement.opcode in _CONVERSIONS:
            source, _, type_ = statement.first().text.rpartition(" to ")
            self._mix(statement, type_, [Value(statement.first().type, source)])
        else:
            return line
        return "\n".join(self._lines)

    def _edit_call(self, line: str, statement: Statement, call: CallSite) -> None:
        if memory := _MEMORY.fullmatch(call.callee):
            name = "fill" if memory[1] == "set" else "copy"
            self._do(f"call void @ctaudit_msan_{name}({', '.join(map(str, call.arguments[:3]))})")
        elif random := _HARDWARE_RANDOM.fullmatch(call.callee):
            word, type_ = self._let("call i64 @ctaudit_msan_random()"), f"i{random[1]}"
            word = word if type_ == "i64" else self._let(f"trunc i64 {word} to {type_}")
            success = f"{{ {type_}, i32 }} {{ {type_} 0, i32 1 }}"
            self._let(f"insertvalue {success}, {type_} {word}, 0", statement.result)
        elif is_mixing(statement, call):
            self._mix(statement, statement.first().type, call.arguments)
        elif call.callee.startswith("%"):
            self._do(f"call void @ctaudit_msan_jump(ptr {call.callee})")
            self._lines.append(line)
        else:
            # The optimiser has run, so a barrier has done its work.
            copies = barrier_as_copies(statement, call, self._new_name())
            self._lines += [line] if copies is None else copies

    def _mix(self, statement: Statement, type_: str, sources: list[Value]) -> None:
        """x != x is always false, yet tainted if any bit of x is."""
        raw = self._let(f"{statement.opcode} {statement.operands}")
        taint = "false"
        for source in sources:
            bits = self._as_integer(source)
            differs = self._let(f"icmp ne {bits}, {bits.text}")
            taint = self._let(f"xor i1 {taint}, {differs}")
        if type_.startswith("{"):
            self._let(f"select i1 {taint}, {type_} {raw}, {type_} {raw}", statement.result)
            return
        bits = self._as_integer(Value(type_, raw))
        mask = self._let(f"select i1 {taint}, {bits.type} -1, {bits.type} 0")
        mixed = self._let(f"xor {bits}, {mask}")
        self._let(f"bitcast {bits.type} {mixed} to {type_}", statement.result)

    def _as_integer(self, value: Value) -> Value:
        type_ = f"i{bits_of(value.type)}"
        return Value(type_, self._let(f"bitcast {value} to {type_}"))

    def _new_name(self) -> str:
        return f"%ctaudit.{next(self._numbers)}"

    def _let(self, instruction: str, name: str = "") -> str:
        name = name or self._new_name()
        self._do(f"{name} = {instruction}")
        return name

    def _do(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}{self._location}")
