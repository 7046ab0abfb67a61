"""The external functions that SAW knows, and Cryptol models of intrinsics that it does not.

A wrong model could prove a false claim. So each carries an example, which the tests hold to the
real instruction, and which SAW must prove of the model before it may use it.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

# From Lang.Crucible.LLVM.Intrinsics. Not `exit`: SAW would drop that path without a complaint.
_BUILT_IN = re.compile(
    r"llvm\.(mem(cpy|move|set)(\.p0(i8)?)+\.i(32|64)|assume|trap|stack(save|restore)(\.p0)?"
    r"|prefetch\.p0(i8)?|x86\.pclmulqdq"
    r"|(bswap|bitreverse|ct(lz|tz|pop)|abs|fsh[lr]|expect|[su](min|max)"
    r"|[su](add|sub|mul)\.with\.overflow)\.i\d+"
    r"|([su](min|max)|vector\.reduce\.(add|mul|and|or|xor|[su](min|max)))\.v\d+i\d+)"
    r"|mem(cpy|move|set)|strlen|[mc]alloc|realloc|posix_memalign|free|abort|__assert_fail"
)


class Example(NamedTuple):
    intrinsic: str
    # In hexadecimal: for a vector, its lanes from the first, with spaces between.
    arguments: tuple[str, ...]
    result: str


@dataclass(frozen=True)
class Model:
    """One Cryptol function, for the intrinsics whose names match at every width."""

    name: str
    intrinsics: str
    # Without its name, which starts each of the two declarations.
    signature: str
    definition: str
    example: Example


_FUNNEL = "{n, w} (fin w, w >= 1, w >= width w) => [n][w] -> [n][w] -> [n][w] -> [n][w]"
_FUNNEL_ARGUMENTS = (
    "81234567 89abcdef f0e1d2c3 b4a59687",
    "fedcba98 76543211 0f1e2d3c 4b5a6978",
    "00000000 00000004 0000001f 00000028",
)
_SHIFT = "{n, w} (fin w) => [n][w] -> [32] -> [n][w]"
_SHIFT_ARGUMENTS = ("81234567 89abcdef 00000001 ffffffff", "00000005")

MODELS = (
    Model(
        "shuffleBytes",
        r"x86\.(ssse3\.pshuf\.b\.128|avx2\.pshuf\.b|avx512\.pshuf\.b\.512)",
        "{n} (fin n) => [16 * n][8] -> [16 * n][8] -> [16 * n][8]",
        """tables selectors = join
    [ [ if i @ 0 then 0 else table @ (i && 0x0f) | i <- indices ]
    | table <- (split tables : [n][16][8]) | indices <- (split selectors : [n][16][8]) ]""",
        Example(
            "llvm.x86.avx2.pshuf.b",
            (
                bytes(range(0xA0, 0xC0)).hex(" "),
                "00 0f 80 ff 10 7f 01 3e 8d 07 08 42 23 54 65 06 "
                "00 0f 80 ff 10 7f 0e 31 9d 09 0a 4b 2c 5d 62 03",
            ),
            "a0 af 00 00 a0 af a1 ae 00 a7 a8 a2 a3 a4 a5 a6 "
            "b0 bf 00 00 b0 bf be b1 00 b9 ba bb bc bd b2 b3",
        ),
    ),
    Model(
        "applySigns",
        r"x86\.(ssse3\.psign\.[bwd]\.128|avx2\.psign\.[bwd])",
        "{n, w} (fin w, w >= 1) => [n][w] -> [n][w] -> [n][w]",
        """values signs =
    [ if s @ 0 then negate v else (if s == 0 then 0 else v) | v <- values | s <- signs ]""",
        Example(
            "llvm.x86.ssse3.psign.w.128",
            ("1234 1234 1234 1234 1234 8000 ffff 0000", "0000 0001 7fff 8000 ffff ffff 8001 8000"),
            "0000 1234 1234 edcc edcc 8000 0001 0000",
        ),
    ),
    Model(
        "funnelLeft",
        r"fshl\.v\d+i(8|16|32|64)",
        _FUNNEL,
        """highs lows counts =
    [ take`{w, w} ((h # l) << (c % `w)) | h <- highs | l <- lows | c <- counts ]""",
        Example("llvm.fshl.v4i32", _FUNNEL_ARGUMENTS, "81234567 9abcdef7 878f169e a596874b"),
    ),
    Model(
        "funnelRight",
        r"fshr\.v\d+i(8|16|32|64)",
        _FUNNEL,
        """highs lows counts =
    [ drop`{w, w} ((h # l) >> (c % `w)) | h <- highs | l <- lows | c <- counts ]""",
        Example("llvm.fshr.v4i32", _FUNNEL_ARGUMENTS, "fedcba98 f7654321 e1c3a586 874b5a69"),
    ),
    Model(
        "shiftLanesLeft",
        r"x86\.(sse2|avx2)\.pslli\.[wdq]",
        _SHIFT,
        "lanes count = [ lane << count | lane <- lanes ]",
        Example("llvm.x86.sse2.pslli.d", _SHIFT_ARGUMENTS, "2468ace0 3579bde0 00000020 ffffffe0"),
    ),
    Model(
        "shiftLanesRight",
        r"x86\.(sse2|avx2)\.psrli\.[wdq]",
        _SHIFT,
        "lanes count = [ lane >> count | lane <- lanes ]",
        Example("llvm.x86.sse2.psrli.d", _SHIFT_ARGUMENTS, "04091a2b 044d5e6f 00000000 07ffffff"),
    ),
    Model(
        "subtractOrZero",
        r"usub\.sat\.i\d+",
        "{w} (fin w) => [w] -> [w] -> [w]",
        "a b = a - min a b",
        Example("llvm.usub.sat.i8", ("90", "13"), "7d"),
    ),
)


def is_built_in(function: str) -> bool:
    return bool(_BUILT_IN.fullmatch(function))


def model_of(function: str) -> Model | None:
    return next((m for m in MODELS if re.fullmatch(rf"llvm\.({m.intrinsics})", function)), None)
