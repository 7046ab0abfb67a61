"""The instructions that VEX omits, hides in a helper, or models otherwise than the CPU acts."""

from collections.abc import Callable

from ctaudit.logic.words import Word, constant, deferred
from ctaudit.machine.cpu import Ending
from ctaudit.machine.x86 import aes, flags, vector
from ctaudit.machine.x86.builder import Builder, NotModelledError
from ctaudit.machine.x86.operands import Operands
from ctaudit.results import Kind

Model = Callable[[Builder, Operands], None]
_THUNK = ("cc_op", "cc_dep1", "cc_dep2", "cc_ndep")


def _write(builder: Builder, operands: Operands, value: Word) -> None:
    """Writes the first operand, a register, clearing its upper part where the CPU does."""
    if value.width == 32:
        value = value.zext(64)
    elif value.width == 128 and operands.mnemonic.startswith("v"):
        value = value.zext(256)
    builder.put(operands.register(0), value)


def _set_flags(builder: Builder, value: Word) -> None:
    for name, part in zip(
        _THUNK, (constant(flags.COPY, 64), value, *[constant(0, 64)] * 2), strict=True
    ):
        builder.put(name, part)


def _values(builder: Builder, operands: Operands, count: int) -> list[Word]:
    """The last few operands."""
    return [operands.value(i, builder.load) for i in range(len(operands) - count, len(operands))]


def _nothing(builder: Builder, operands: Operands) -> None:
    pass


def _trap(builder: Builder, operands: Operands) -> None:
    builder.block.ending, builder.is_finished = Ending.TRAP, True


def _touch_line(builder: Builder, operands: Operands) -> None:
    builder.observe(operands.addresses(0)[0], Kind.ADDRESS)


def _bit_test(builder: Builder, operands: Operands) -> None:
    """On a register, which VEX would spill and index as memory."""
    word, number = _values(builder, operands, 2)
    bit = constant(1, word.width) << (number.bits(0, 8) & word.width - 1)
    old = flags.at_run_time(flags.all_flags, *map(builder.get, _THUNK))
    _set_flags(builder, old.replaced(0, ~(word & bit).eq(0)))
    changed = {"bts": word | bit, "btr": word & ~bit, "btc": word ^ bit}
    if operands.mnemonic in changed:
        _write(builder, operands, changed[operands.mnemonic])


def _of_two(function: Callable[[Word, Word], Word], widths: tuple[int, ...]) -> Model:
    def model(builder: Builder, operands: Operands) -> None:
        if operands.width(0) not in widths:
            raise NotModelledError
        _write(
            builder, operands, deferred(function, operands.width(0), _values(builder, operands, 2))
        )

    return model


def _unmix_columns(builder: Builder, operands: Operands) -> None:
    _write(builder, operands, deferred(aes.unmix_columns, 128, _values(builder, operands, 1)))


def _key_assist(builder: Builder, operands: Operands) -> None:
    source, immediate = _values(builder, operands, 2)
    _write(
        builder, operands, deferred(aes.key_assist, 128, [source, immediate.bits(0, 8).zext(32)])
    )


def _random(builder: Builder, operands: Operands) -> None:
    _write(builder, operands, builder.result_of(64, "draw_random").bits(0, operands.width(0)))
    _set_flags(builder, constant(1, 64))


def _spread(builder: Builder, value: Word, *registers: str) -> None:
    for name, lane in zip(registers, value.lanes(32), strict=False):
        builder.put(name, lane.zext(64))


def _clock(builder: Builder, operands: Operands) -> None:
    _spread(builder, builder.result_of(64, "read_clock"), "rax", "rdx")
    if operands.mnemonic == "rdtscp":
        _spread(builder, builder.result_of(64, "read_clock"), "rcx")


def _cpuid(builder: Builder, operands: Operands) -> None:
    leaves = (builder.get(name).bits(0, 32) for name in ("rax", "rcx"))
    _spread(builder, builder.result_of(128, "ask_cpu", *leaves), "rax", "rdx", "rcx", "rbx")


def _xgetbv(builder: Builder, operands: Operands) -> None:
    _spread(
        builder, builder.result_of(128, "ask_cpu", 0, builder.get("rcx").bits(0, 32)), "rax", "rdx"
    )


def _system_call(builder: Builder, operands: Operands) -> None:
    words = map(builder.get, ("rax", "rdi", "rsi", "rdx", "r10", "r8", "r9"))
    builder.put("rax", builder.result_of(64, "system_call", *words))
    builder.put("rcx", constant(builder.block.end, 64))
    builder.put("r11", flags.at_run_time(flags.all_flags, *map(builder.get, _THUNK)) | 0x202)


def valgrind_request(builder: Builder) -> None:
    builder.put(
        "rdx", builder.result_of(64, "valgrind_request", builder.get("rax"), builder.get("rdx"))
    )


def _with_vex_form(models: dict[str, Model]) -> dict[str, Model]:
    return models | {f"v{name}": model for name, model in models.items()}


_MODELS: dict[str, Model] = {
    **dict.fromkeys(("nop", "endbr64", "pause", "lfence", "sfence", "mfence"), _nothing),
    **dict.fromkeys(("ud2", "ud1", "int3", "hlt"), _trap),
    **dict.fromkeys(("clflush", "clflushopt", "clwb", "cldemote"), _touch_line),
    **dict.fromkeys(("rdrand", "rdseed"), _random),
    **dict.fromkeys(("rdtsc", "rdtscp"), _clock),
    "cpuid": _cpuid,
    "xgetbv": _xgetbv,
    "syscall": _system_call,
    **_with_vex_form({name: _of_two(round_, (128,)) for name, round_ in aes.ROUNDS.items()}),
    **_with_vex_form({"aesimc": _unmix_columns, "aeskeygenassist": _key_assist}),
    # VEX's own takes 95 statements, in which the look-up is hard to see.
    **_with_vex_form({"pshufb": _of_two(vector.shuffle_bytes, (128, 256))}),
}


def model_for(mnemonic: str, operands: str) -> Model | None:
    if mnemonic.startswith("prefetch"):
        return _touch_line
    if mnemonic in ("bt", "bts", "btr", "btc") and "[" not in operands:
        return _bit_test
    return _MODELS.get(mnemonic)
