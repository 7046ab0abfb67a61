"""One self-contained C file for a user's matrix."""

import re
from collections.abc import Sequence

from char2.csource import check_name, render_for_user
from char2.errors import DesignError
from char2.kernels.parts import shared_parts
from char2.kernels.tables import MatrixTables

_RESERVED = re.compile(
    r"""CHAR2_.*|.*_t|alignas|alignof|asm|auto|bool|break|case|char|const|constexpr|continue
    |default|do|double|else|enum|extern|false|float|for|goto|if|inline|int|long|main|memcpy|NULL
    |nullptr|register|restrict|return|short|signed|sizeof|static|static_assert|struct|switch
    |thread_local|true|typedef|typeof|union|unsigned|void|volatile|while""",
    re.VERBOSE,
)
_DEFINITION = re.compile(
    r"^(?:CHAR2_INLINE [\w ]+ |typedef (?!struct)\w+ |static const \w+ |\} )(\w+)", re.MULTILINE
)
_COMMENT_OR_WORD = re.compile(r"/\*.*?\*/|\w+", re.DOTALL)


def emit_kernel(matrix: Sequence[Sequence[int]], name: str, algorithm: int = 2) -> str:
    """Return C that computes y = M x in constant time, for M over GF(2)[a]/(a^4 + a + 1).

    The file defines `name(y, x)` on 16 bytes and `name_blocks(y, x, count)`, which choose among
    `name_blocks_portable`, `name_blocks_ssse3` and `name_blocks_avx2`. The low and the high nibbles
    are multiplied separately. Raises DesignError for a bad matrix, name or algorithm.
    """
    tables = MatrixTables(matrix)
    check_name(name)
    if _RESERVED.fullmatch(name):
        raise DesignError(f"the kernel cannot be called {name!r}: that name is reserved")
    if algorithm not in (1, 2):
        raise DesignError(f"the algorithm must be 1 (broadcast) or 2 (shuffle), not {algorithm!r}")

    parts = {
        part: _unmarked(text)
        for part, text in shared_parts({"constants": tables}, [algorithm]).items()
    }
    shared = _renaming(parts["matrices"], name) | {"mask_from_bit": f"{name}_mask_from_bit"}
    code = {}
    for cpu, part in ("portable", "words"), ("ssse3", "vectors"), ("avx2", "vectors"):
        source = parts[part] + (parts["slices"] if algorithm == 2 else "")
        code[cpu] = _rename(source, shared | _renaming(source, f"{name}_{cpu}"))
    return render_for_user(
        "kernels/standalone.c.j2",
        name=name,
        algorithm=algorithm,
        rows=tables.rows,
        tables=_rename(parts["matrices"], shared),
        code=code,
    )


def _unmarked(text: str) -> str:
    """Drop the lines that mark a file as one of the library's own."""
    return text.partition("/* clang-format off */\n")[2]


def _renaming(source: str, prefix: str) -> dict[str, str]:
    """The library gives each CPU its own file. In one file, their definitions need prefixes."""
    return {defined: f"{prefix}_{defined}" for defined in _DEFINITION.findall(source)}


def _rename(source: str, names: dict[str, str]) -> str:
    return _COMMENT_OR_WORD.sub(lambda match: names.get(match[0], match[0]), source)
