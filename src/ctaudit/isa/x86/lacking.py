"""Which instructions raise SIGILL on an older x86 CPU."""

import functools
import re
from collections.abc import Iterator

from ctaudit.binary.elf import Elf
from ctaudit.isa.x86.disassembly import NEWER, PREFIXES, sweep

_EXECUTABLE = 4  # SHF_EXECINSTR
# For each CPU, what the one above it has and it lacks, by the start of the instruction's text.
_LOST = {
    "x86-64-v3": (
        *("k[a-z]+ ", "sha[12]", "v?gf2p8", "ad[co]x", "rdseed", "rdpid", "clwb", "clflushopt"),
        *("v(aes|pclmul).* ymm", "vpdp", "vpmadd52", "xsavec", "movdir", "extrq", "insertq"),
        *("movnts[sd]", "clzero", "(monitor|mwait)x", "(rd|wr)pkru", "x(begin|end|test|abort)"),
        re.escape(NEWER),
    ),
    "x86-64-v2": (
        *("v(?!er[rw])", "aes", "pclmul", "movbe", "rdrand", "xgetbv", "xsave", "xrstor"),
        *("(rd|wr)[fg]sbase", "(andn|bextr|bls[ir]|blsmsk|bzhi|mulx|pdep|pext) "),
        "(ror|sar|shl|shr)x ",
    ),
    # The rest of SSSE3 and SSE4 is known by its three-byte opcodes.
    "x86-64": (
        *("popcnt", "cmpxchg16b", "[ls]ahf", "fisttp", "rdtscp"),
        *("(addsub|hadd|hsub)p", "lddqu", "mov(d|sh|sl)dup"),
    ),
    "i686-base": (
        *(r".*\bx?mm\d", "emms", "[lms]fence", "prefetch", "clflush", "movnti", "(ld|st)mxcsr"),
        *("fxsave", "fxrstor", "cvtt?s[sd]2si"),
    ),
}
_EVEX = re.compile(PREFIXES + rb"\x62")
_THREE_BYTES = re.compile(PREFIXES + rb"(\x62|[\x40-\x4f]?\x0f[\x38\x3a])")


@functools.lru_cache(maxsize=32)
def lacked_sites(elf: Elf, cpu: str) -> list[int]:
    """The offsets of those that have at least two bytes."""
    steps = [*_LOST][: [*_LOST].index(cpu) + 1]
    texts = re.compile("(lock )?({})".format("|".join(t for step in steps for t in _LOST[step])))
    encodings = _THREE_BYTES if "x86-64" in steps else _EVEX
    return [
        start + at
        for start, code in _stretches(elf)
        for at, size, mnemonic, operands in sweep(code, 0, elf.bits)
        if size > 1 and (encodings.match(code, at) or texts.match(f"{mnemonic} {operands}"))
    ]


def _stretches(elf: Elf) -> Iterator[tuple[int, bytes]]:
    """The code, cut at each symbol so that decoding stays in step, and without its tables."""
    tables = {each.start: each.start + each.size for each in elf.variables}
    for section in (each for each in elf.sections if each.flags & _EXECUTABLE):
        span = range(section.address, section.address + section.size)
        starts = sorted({span.start, *filter(span.__contains__, elf.addresses.values())})
        for start, end in zip(starts, [*starts[1:], span.stop], strict=True):
            if (first := tables.get(start, start)) < end:
                yield first, elf.code_at(first, end - first)
