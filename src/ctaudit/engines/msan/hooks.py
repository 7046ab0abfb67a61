"""Edits instrumented IR, so that it tells runtime/msan/ of each alarm and each blind spot.

No pass has run since the sanitizer's, so every check still stands right before what it guards.
"""

import re

from ctaudit.engines.msan.prepare import is_mixing
from ctaudit.toolchain.llvm_ir import CallSite, Statement, bits_of, parse
from ctaudit.toolchain.package import TARGET_PREFIX

_REPORTS = ("branch", "address", "division", "strict", "assembly", "helper", "untracked")
_DECLARATIONS = "".join(f"\ndeclare void @ctaudit_msan_{name}()" for name in _REPORTS) + (
    "\ndeclare void @ctaudit_msan_enter_target()"
    "\ndeclare void @ctaudit_msan_call(ptr, i64)"
    "\ndeclare void @ctaudit_msan_return()\n"
)
_GUARDED = {
    **dict.fromkeys(("br", "switch", "indirectbr"), "branch"),
    **dict.fromkeys(("load", "store", "atomicrmw", "cmpxchg"), "address"),
    **dict.fromkeys(("udiv", "sdiv", "urem", "srem"), "division"),
}
_SHADOW_ARITHMETIC = ("", "ptrtoint", "inttoptr", "xor", "or", "and", "icmp", "bitcast", "zext")
_WARNING = "call void @__msan_warning"
_COMBINES_TAINTS = re.compile(r"  %(_msprop\d* = or|msprop_mul_cst\d* = mul) ")
_TRUSTED = re.compile(
    r"@(llvm\.|__msan_|ctaudit_|(__cpu_indicator_init|getrandom|getentropy|arc4random)$)"
)
_ACCESS = re.compile(r"@llvm\..*(prefetch|gather|scatter|load|store|maskmov|ldu\.dq|clflush)")
# The sanitizer does not carry taint through the memory that these touch.
_UNTRACKED = re.compile(
    r"(atomicrmw|cmpxchg) |call .*@llvm\.(x86\.\S*(gather|scatter|mask\.?(load|store|mov)|movdir)"
    r"|masked\.(gather|scatter|expand|compress))"
)
# The back end turns these into calls to libgcc or libm.
_HELPER = re.compile(
    r"[us](div|rem) (exact )?i\d{3}|frem |(fpto[su]i|[su]itofp) .*\bi\d{3}"
    r"|(f(add|sub|mul|div|cmp|pext|ptrunc|pto.i)|[su]itofp) .*\b(fp128|half|bfloat)\b"
    r"|call .*@llvm\.(powi?|exp\d*|log\d*|a?(sin|cos|tan)\w*|ldexp|frexp|floor|ceil|trunc"
    r"|l*round\w*|l*rint|nearbyint)\."
)
_VALGRIND_REQUEST = re.compile(r"rolq \$\$3, +%rdi.*xchgq %rbx, ?%rbx")
_XGETBV = re.compile(r"\.byte\s+0x0f,\s*0x01,\s*0xd0", re.IGNORECASE)
# What lets assembly find data that is not among its operands.
_REACHES_OUT = re.compile(
    r"(?<!\$)[([]|\.(byte|word|long|quad|inc)"
    r"|\b(call|jmp|rep|lods|movs[bwlq]\b|cmps|scas|stos|xlat|syscall|rdrand|rdseed)",
    re.IGNORECASE,
)


def add_hooks(module: str) -> str:
    lines = module.split("\n")
    statements = [parse(line) for line in lines]
    edited: list[str] = []
    entering_target, copied_arguments = False, 0
    for number, (line, statement) in enumerate(zip(lines, statements, strict=True)):
        if not statement.opcode:
            entering_target |= line.startswith("define ") and TARGET_PREFIX in line
            edited.append(line)
            continue
        if entering_target:
            edited.append(_hook("enter_target()", statement))
            entering_target = False
        if _WARNING in line:
            if report := _report_for(lines, statements, number):
                edited.append(_hook(f"{report}()", statement))
            continue
        if statement.opcode in ("add", "sub", "mul"):
            edited[-1] = _with_carries(edited[-1], statement, f"%ctaudit.carry{number}")
        call = statement.call()
        if blind_spot := _blind_spot(statement, call, copied_arguments):
            edited.append(_hook(f"{blind_spot}()", statement))
        if call and call.callee.startswith("@llvm."):
            copied_arguments += "@llvm.memcpy" in line and "@__msan_param_tls" in line
        elif call:
            copied_arguments = 0
        edited += _watched(line, statement, call) if call else [line]
    return "\n".join(edited) + _DECLARATIONS


def _hook(call: str, statement: Statement) -> str:
    return f"  call void @ctaudit_msan_{call}{statement.location}"


def _watched(line: str, statement: Statement, call: CallSite) -> list[str]:
    if not call.callee or _TRUSTED.match(call.callee):
        return [line]
    sizes = (min(-(-(bits_of(value.type) or 64) // 8), 8) for value in call.arguments[:15])
    widths = sum(size << 4 * number for number, size in enumerate(sizes))
    before = _hook(f"call(ptr {call.callee}, i64 {widths})", statement)
    if statement.opcode != "call" or "musttail call" in line:
        return [before, line]
    return [before, line, _hook("return()", statement)]


def _report_for(lines: list[str], statements: list[Statement], warning: int) -> str | None:
    """Names the hook for a warning, after the instruction that it guards."""
    for number in range(warning + 1, len(lines)):
        statement = statements[number]
        # A further check is a branch, a blank line, a label, the warning and a jump.
        in_check = any(_WARNING in line for line in lines[number - 1 : number + 4])
        if statement.opcode in _SHADOW_ARITHMETIC or _WARNING in lines[number]:
            continue
        if statement.opcode == "br" and in_check:
            continue
        call = statement.call()
        if call is None:
            return _GUARDED.get(statement.opcode, "strict")
        if not call.callee:
            return None if _VALGRIND_REQUEST.search(call.template) else "assembly"
        if is_mixing(statement, call):
            return None  # Its taint has been carried round it.
        return "address" if _ACCESS.match(call.callee) else "strict"
    return "strict"


def _blind_spot(statement: Statement, call: CallSite | None, copied_arguments: int) -> str | None:
    text = f"{statement.opcode} {statement.operands}"
    if _HELPER.match(text):
        return "helper"
    if _UNTRACKED.match(text) or (statement.opcode in ("call", "invoke") and call is None):
        return "untracked"
    if call is None or _VALGRIND_REQUEST.search(call.template):
        return None
    if call.callee:
        # The sanitizer passes on the taint of only 800 bytes of arguments.
        return "untracked" if text.count(" byval(") > copied_arguments else None
    template = _XGETBV.sub("", re.sub(r"\\0[9A]", " ", call.template))
    has_pointer = any(argument.is_pointer() for argument in call.arguments)
    return "assembly" if has_pointer or _REACHES_OUT.search(template) else None


def _with_carries(previous: str, operation: Statement, name: str) -> str:
    """The sanitizer ORs the taints of a sum's operands, so to it (secret - 1) >> 8 is public.

    This rewrites that line. A bit of a sum is tainted if it differs between the least and the
    greatest sum that the tainted bits allow; one of a product, if any lower bit is tainted.
    """
    shadow = parse(previous)
    type_ = operation.first().type
    if not _COMBINES_TAINTS.match(previous) or shadow.first().type != type_:
        return previous
    steps = {"plain": f"{shadow.opcode} {shadow.operands}"}
    if operation.opcode == "mul":
        steps["carries"] = f"sub {type_} zeroinitializer, {name}.plain"
    else:
        for side, value, taint in (
            ("a", operation.first().text, shadow.first().text),
            ("b", operation.values()[1], shadow.values()[1]),
        ):
            steps[f"{side}.high"] = f"or {type_} {value}, {taint}"
            steps[f"{side}.low"] = f"xor {type_} {name}.{side}.high, {taint}"
        lowering, raising = ("low", "high") if operation.opcode == "add" else ("high", "low")
        steps["least"] = f"{operation.opcode} {type_} {name}.a.low, {name}.b.{lowering}"
        steps["greatest"] = f"{operation.opcode} {type_} {name}.a.high, {name}.b.{raising}"
        steps["carries"] = f"xor {type_} {name}.least, {name}.greatest"
    lines = [f"  {name}.{step} = {instruction}" for step, instruction in steps.items()]
    return "\n".join([*lines, f"  {shadow.result} = or {type_} {name}.plain, {name}.carries"])
