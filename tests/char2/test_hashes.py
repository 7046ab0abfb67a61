"""The library's internal hashes against hashlib. They are not exported, so they are built apart."""

import ctypes
import hashlib
import random
import subprocess
from ctypes import c_size_t

import pytest
from support import ROOT

# Every place where padding can fall, in the first three blocks of each hash.
MESSAGES = [random.Random(size).randbytes(size) for size in [*range(3 * 168 + 2), 100_003]]
SHAKE_SUFFIX = 0x1F


@pytest.fixture(scope="module")
def hashes(tmp_path_factory):
    library = tmp_path_factory.mktemp("hashes") / "hashes.so"
    sources = [*ROOT.glob("lib/src/hash/*.c"), ROOT / "lib/src/common/wipe.c"]
    flags = ["-std=c11", "-O2", "-shared", "-fPIC", f"-I{ROOT}/lib/include"]
    subprocess.run(["cc", *flags, *sources, "-o", library], check=True)
    return ctypes.CDLL(str(library))


@pytest.mark.parametrize("size", [32, 48, 64])
@pytest.mark.parametrize(("function", "prefix"), [("char2_sha2", "sha"), ("char2_sha3", "sha3_")])
def test_digests(hashes, function, prefix, size):
    digest = ctypes.create_string_buffer(size)
    for message in MESSAGES:
        hashes[function](digest, c_size_t(size), message, c_size_t(len(message)))
        assert digest.raw == hashlib.new(f"{prefix}{8 * size}", message).digest(), len(message)


def run_sponge(hashes, rate, rounds, pieces, output_sizes):
    sponge = (ctypes.c_uint64 * 32)()
    hashes.char2_keccak_init(sponge, c_size_t(rate), rounds)
    for piece in pieces:
        hashes.char2_keccak_absorb(sponge, piece, c_size_t(len(piece)))
    hashes.char2_keccak_finish(sponge, SHAKE_SUFFIX)
    outputs = [ctypes.create_string_buffer(size) for size in output_sizes]
    for output in outputs:
        hashes.char2_keccak_squeeze(sponge, output, c_size_t(len(output)))
    return b"".join(output.raw for output in outputs)


@pytest.mark.parametrize(("shake", "rate"), [(hashlib.shake_128, 168), (hashlib.shake_256, 136)])
def test_shake_in_pieces(hashes, shake, rate):
    rng = random.Random(rate)
    for message in MESSAGES:
        cut = rng.randint(0, len(message))
        sizes = [rng.choice([0, 1, 8, rate, rng.randrange(400)]) for _ in range(5)]
        output = run_sponge(hashes, rate, 24, [message[:cut], message[cut:]], sizes)
        assert output == shake(message).digest(sum(sizes)), len(message)


def test_twelve_rounds_give_turboshake128(hashes):
    of_empty_message = "1e415f1c5983aff2169217277d17bb538cd945a397ddec541f1ce41af2c1b74c"
    assert run_sponge(hashes, 168, 12, [], [32]).hex() == of_empty_message
