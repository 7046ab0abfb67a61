"""A model of the formats in docs/library/icepole.md that shares no code or method with the C.

It works slice by slice, with the S-box as a table, and must give the tags that the page lists and
that the C tests pin.
"""

import re
from functools import reduce
from operator import xor
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/library/icepole.md").read_text()
PINNED = (ROOT / "lib/tests/test_icepole_known.c").read_text()

SBOX = bytes.fromhex("1f09120b050c160f0a0318010d041e0714150617111002131a1b08191d1c0e00")
MU = [[2, 1, 1, 1], [1, 1, 18, 2], [1, 2, 1, 18], [1, 18, 2, 1]]
RHO = [[0, 36, 3, 41, 18], [1, 44, 10, 45, 2], [62, 6, 43, 15, 61], [28, 55, 25, 21, 56]]
TIMES = {1: list(range(32)), 2: [2 * a ^ (37 if a & 16 else 0) for a in range(32)]}
TIMES[18] = [TIMES[2].index(a) for a in range(32)]


def words_in(path, table):
    """The paper's constants, which the designers' vectors check in the C tests."""
    body = re.search(rf"{table}\[\w+\] = {{(.*?)}}", (ROOT / path).read_text(), re.DOTALL)[1]
    return [int(word, 16) for word in body.split(",")]


CONSTANTS = words_in("lib/src/icepole/permutation.h", "round_constants")
INITIAL = sum(
    word << 64 * i for i, word in enumerate(words_in("lib/src/icepole/duplex.c", "initial_state"))
)


def permute(state, rounds):
    for constant in CONSTANTS[:rounds]:
        moved = [[0] * 64 for _ in range(4)]
        for z in range(64):
            rows = [
                sum((state >> 64 * (x + 4 * y) + z & 1) << y for y in range(5)) for x in range(4)
            ]
            for x in range(4):
                mixed = reduce(xor, (TIMES[m][row] for m, row in zip(MU[x], rows, strict=True)))
                for y in range(5):
                    to = (x + y) % 4
                    moved[to][(z + RHO[x][y]) % 64] |= (mixed >> y & 1) << (to + y + 1) % 5
        state = constant ^ sum(
            (SBOX[moved[x][z]] >> y & 1) << 64 * (x + 4 * y) + z
            for x in range(4)
            for y in range(5)
            for z in range(64)
        )
    return state


def at(offset, data):
    return int.from_bytes(data, "little") << 8 * offset


def tag_of(state):
    return state.to_bytes(160, "little")[:16]


def counting(size):
    return bytes(i % 256 for i in range(size))


def cut(data, size):
    return [data[i : i + size] for i in range(0, len(data), size)] or [b""]


def absorb(state, ad_blocks, message_blocks):
    """Returns the state before the permutation that gives the tag."""
    frames = [0] * (len(ad_blocks) - 1) + [1] * len(message_blocks) + [0]
    *inner, last = (
        at(0, block + bytes([2 | frame]))
        for block, frame in zip(ad_blocks + message_blocks, frames, strict=True)
    )
    return reduce(lambda s, block: permute(s ^ block, 6), inner, state) ^ last


def parallel_tag(key, nonce, ad, message):
    block = {16: 128, 32: 120}[len(key)]
    states = []
    for j in range(4):
        marker = at(152, bytes([0x50, 1, len(key), 4, j]))
        blocks = (
            [b"".join(cut(group, 8)[j::4]) for group in cut(data, 4 * block)]
            for data in (ad, message)
        )
        start = permute(INITIAL ^ at(0, key + nonce) ^ marker, 12)
        states.append(permute(absorb(start, *blocks), 12))
    return tag_of(permute(reduce(xor, (at(0, tag_of(s)) for s in states[1:]), states[0]), 12))


def segment_tags(key, nonce, segments):
    state = permute(permute(INITIAL ^ at(0, key + nonce), 12) ^ 2, 6)
    for number, (ad, message) in enumerate(segments, 1):
        state = absorb(state, cut(ad, 128), cut(message, 128))
        is_last = number == len(segments)
        state = permute(state, 6) if is_last else permute(state ^ at(152, b"\x53\x01"), 12)
        yield tag_of(state)


PARALLEL_CASES = [
    (bits, *sizes) for bits in (128, 256) for sizes in ((0, 0), (13, 1001), (523, 1024))
]


@pytest.mark.parametrize(("bits", "ad_size", "size"), PARALLEL_CASES)
def test_parallel_tag_is_documented_and_pinned(bits, ad_size, size):
    tag = parallel_tag(counting(bits // 8), counting(12), counting(ad_size), counting(size)).hex()
    assert f"| `icepole{bits}a_parallel` | {ad_size} | {size} | `{tag}` |" in PAGE
    assert f'{{"icepole{bits}a_parallel", {ad_size}, {size}, "{tag}"}}' in PINNED


def test_segment_tags_are_documented_and_pinned():
    tags = segment_tags(counting(16), counting(12), [(counting(13), counting(200))] * 3)
    for number, tag in enumerate(tags, 1):
        assert f"| `icepole128a`, segment {number} of 3 | 13 | 200 | `{tag.hex()}` |" in PAGE
        assert f'"{tag.hex()}"' in PINNED
