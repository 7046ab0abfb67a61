"""The external functions that SAW knows, and C models of the intrinsics that it does not.

A wrong model could prove a false claim. The models are C so that the tests can run each beside
the real instruction, at every width.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

RUNTIME = Path(__file__).resolve().parent / "runtime"
# From Lang.Crucible.LLVM.Intrinsics. Not `exit`: SAW would drop that path without a complaint.
_BUILT_IN = re.compile(
    r"llvm\.(mem(cpy|move|set)(\.p0(i8)?)+\.i(32|64)|assume|trap|stack(save|restore)(\.p0)?"
    r"|prefetch\.p0(i8)?"
    r"|(bswap|bitreverse|ct(lz|tz|pop)|abs|fsh[lr]|expect|[su](min|max)"
    r"|[su](add|sub|mul)\.with\.overflow)\.i\d+|x86\.pclmulqdq"
    r"|([su](min|max)|vector\.reduce\.(add|mul|and|or|xor|[su](min|max)))\.v\d+i\d+)"
    r"|mem(cpy|move|set)|strlen|[mc]alloc|realloc|posix_memalign|free|abort|__assert_fail"
)
# With AVX-512, C passes vectors of these widths by value, as an intrinsic takes them.
MODEL_FLAGS = ("-O1", "-w", "-mavx512f", "-mpclmul", f"-I{RUNTIME}")
_WIDTHS = (128, 256, 512)


class Signature(NamedTuple):
    """As the IR writes types: i32, <16 x i8>, ptr."""

    parameters: tuple[str, ...]
    result: str


class Model(NamedTuple):
    # A pattern for what follows "llvm." in their names.
    intrinsics: str
    # Lane i of the result, in terms of the operands a, b, c and d and of runtime/intrinsics.h.
    # The result has N lanes of W bits.
    lane: str
    # Whether it takes every vector for bytes, whatever type the IR gives it.
    is_bytewise: bool = False


_X86 = r"x86\.(sse2|ssse3|sse41|avx2|avx512)\."
_WIDTH = r"(\.(128|256|512))?"
_SHIFTS = {"ll": "SHIFT_LEFT", "rl": "SHIFT_RIGHT", "ra": "SHIFT_SIGNED"}
_COUNTS = {r"i\.[wdq]": "b", r"v\.[wdq]": "b[i]", r"\.[wdq]": "((u64x2)b)[0]"}

MODELS = (
    *(
        Model(f"{_X86}ps{way}{form}{_WIDTH}", f"{shift}(a[i], {count})")
        for way, shift in _SHIFTS.items()
        for form, count in _COUNTS.items()
    ),
    Model(r"fshl\.v\d+i\d+", "a[i] << c[i] % W | b[i] >> 1 >> (W - 1 - c[i] % W)"),
    Model(r"fshr\.v\d+i\d+", "b[i] >> c[i] % W | (uint64_t)a[i] << 1 << (W - 1 - c[i] % W)"),
    Model(r"usub\.sat\.(v\d+)?i\d+", "(a[i] - b[i]) & all_if(a[i] > b[i])"),
    Model(rf"{_X86}pshuf\.b{_WIDTH}", "choose(b[i] & 128, (lane)0, PICK16(a, i & ~15, b[i]))"),
    Model(rf"{_X86}(permd|permvar\.(qi|hi|si|di)){_WIDTH}", "PICK(a, b[i])"),
    Model(
        rf"{_X86}vpermi2var\.(qi|hi|d|q){_WIDTH}",
        "choose(b[i] & N, PICK(c, b[i]), PICK(a, b[i]))",
    ),
    Model(rf"{_X86}pblendvb", "choose(c[i] & 128, b[i], a[i])"),
    Model(
        rf"{_X86}psign\.[bwd]{_WIDTH}",
        "choose(b[i] >> (W - 1), (lane)(0 - a[i]), choose(b[i], a[i], (lane)0))",
    ),
    Model(rf"{_X86}pternlog\.[dq]{_WIDTH}", "by_truth_table(d, a[i], b[i], c[i])"),
    Model(rf"{_X86}pmulh\.w{_WIDTH}", "(int16_t)a[i] * (int16_t)b[i] >> 16"),
    Model(rf"{_X86}pmulhu\.w{_WIDTH}", "(uint32_t)a[i] * b[i] >> 16"),
    Model(
        r"x86\.pclmulqdq\.(256|512)",
        "carryless(a[(i & ~1) + (c & 1)], b[(i & ~1) + (c >> 4 & 1)])[i & 1]",
    ),
    Model(rf"x86\.aesni\.aesenc{_WIDTH}", "b[i] ^ MIX_COLUMN(SUBSTITUTED, 2, 3, 1, 1)", True),
    Model(rf"x86\.aesni\.aesenclast{_WIDTH}", "b[i] ^ SUBSTITUTED(i)", True),
    Model(rf"x86\.aesni\.aesdec{_WIDTH}", "b[i] ^ MIX_COLUMN(UNSUBSTITUTED, 14, 11, 13, 9)", True),
    Model(rf"x86\.aesni\.aesdeclast{_WIDTH}", "b[i] ^ UNSUBSTITUTED(i)", True),
    Model(r"x86\.aesni\.aesimc", "MIX_COLUMN(UNCHANGED, 14, 11, 13, 9)", True),
    Model(
        r"x86\.aesni\.aeskeygenassist",
        "aes_sbox(a[(i & 8) + 4 + ((i + (i >> 2 & 1)) & 3)]) ^ (i % 8 == 4 ? b : 0)",
        True,
    ),
    Model(rf"x86\.vgf2p8mulb{_WIDTH}", "gf256_product(a[i], b[i])"),
    Model(rf"x86\.vgf2p8affineqb{_WIDTH}", "c ^ MATRIX_TIMES(b, a[i])"),
    Model(rf"x86\.vgf2p8affineinvqb{_WIDTH}", "c ^ MATRIX_TIMES(b, gf256_inverse(a[i]))"),
)


def is_built_in(function: str) -> bool:
    return bool(_BUILT_IN.fullmatch(function))


def model_of(function: str, signature: Signature) -> Model | None:
    """Only for the types that C passes as the IR does."""
    for count, bits in map(_lanes, (*signature.parameters, signature.result)):
        if bits not in (8, 16, 32, 64) or (count and count * bits not in _WIDTHS):
            return None
    return next((m for m in MODELS if re.fullmatch(rf"llvm\.({m.intrinsics})", function)), None)


def model_name(intrinsic: str) -> str:
    return "ctaudit_model_" + intrinsic.removeprefix("llvm.").replace(".", "_")


def write_models(intrinsics: Mapping[str, Signature]) -> str:
    """C source with a function for each intrinsic that has a model."""
    lines = ['#include "intrinsics.h"']
    for name, signature in intrinsics.items():
        if model := model_of(name, signature):
            lines += _function(name, signature, model)
    return "\n".join(lines) + "\n"


def _function(name: str, signature: Signature, model: Model) -> Iterator[str]:
    def seen(type_: str) -> tuple[int, int]:
        count, bits = _lanes(type_)
        return (count * bits // 8, 8) if model.is_bytewise and count else (count, bits)

    operands = dict(zip("abcd", signature.parameters, strict=False))
    given = ", ".join(f"{_c_type(*_lanes(type_))} given_{x}" for x, type_ in operands.items())
    result = _c_type(*_lanes(signature.result))
    count, bits = seen(signature.result)
    yield f"{result} {model_name(name)}({given}) {{"
    yield f"    enum {{ N = {count or 1}, W = {bits} }};"
    yield f"    typedef uint{bits}_t lane;"
    for x, type_ in operands.items():
        # The model of a scalar intrinsic takes each operand for a vector of one lane.
        view = _c_type(*seen(type_)) if count else _c_type(1, bits)
        yield f"    const {view} {x} = ({view})given_{x};"
    yield f"    {_c_type(count or 1, bits)} r = {{0}};"
    yield '    _Pragma("unroll")'
    yield f"    for (unsigned i = 0; i < N; i++) r[i] = (lane)({model.lane});"
    yield f"    return ({result})r;\n}}"


def _lanes(type_: str) -> tuple[int, int]:
    """How many, or 0 for a scalar; and their bits, or 0 if they are not integers."""
    found = re.fullmatch(r"(?:<(\d+) x )?i(\d+)>?", type_)
    return (int(found[1] or 0), int(found[2])) if found else (0, 0)


def _c_type(count: int, bits: int) -> str:
    return f"VECTOR({count}, {bits})" if count else f"uint{bits}_t"
