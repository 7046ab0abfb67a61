import ctypes
import random
import shutil
import subprocess
from functools import reduce
from operator import xor
from pathlib import Path

import pytest

from char2.errors import DesignError
from char2.kernels import emit_kernel
from char2.kernels.tables import GF16, MatrixTables

RNG = random.Random(16)
MATRICES = {
    "dense": [[RNG.randrange(16) for _ in range(16)] for _ in range(16)],
    "sparse": [[RNG.randrange(16) * (RNG.random() < 0.1) for _ in range(16)] for _ in range(16)],
    "zero": [[0] * 16] * 16,
    "identity": [[int(i == j) for j in range(16)] for i in range(16)],
    # One zero row, and the most shuffles that any matrix can need.
    "constant_rows": [[i] * 16 for i in range(16)],
}
# Either side of each variant's batch of 8, 16 or 32 blocks.
COUNTS = 0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 67
CPUINFO = Path("/proc/cpuinfo")
CPU_FLAGS = CPUINFO.read_text().split() if CPUINFO.exists() else []
TIMES = [[GF16.mul(c, b & 15) | GF16.mul(c, b >> 4) << 4 for b in range(256)] for c in range(16)]


def products(matrix, data):
    return bytes(
        reduce(xor, (TIMES[entry][data[start + j]] for j, entry in enumerate(row)))
        for start in range(0, len(data), 16)
        for row in matrix
    )


def build(directory, source, compiler, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    (directory / "kernel.c").write_text(source)
    strict = "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wmissing-prototypes", "-Werror"
    command = [compiler, *strict, *flags, "-shared", "-fPIC", "kernel.c", "-o", "kernel.so"]
    subprocess.run(command, cwd=directory, check=True)
    return ctypes.CDLL(str(directory / "kernel.so"))


def check(library, name, matrix, simd=True):
    data = random.Random(1).randbytes(16 * max(COUNTS))
    expected = products(matrix, data)
    cpus = [cpu for cpu in ("ssse3", "avx2") if simd and cpu in CPU_FLAGS]
    for suffix in "", *(f"_{cpu}" for cpu in ("portable", *cpus)):
        for count in COUNTS:
            buffer = ctypes.create_string_buffer(data, len(data))
            library[f"{name}_blocks{suffix}"](buffer, buffer, ctypes.c_size_t(count))
            assert buffer.raw == expected[: 16 * count] + data[16 * count :], (name, suffix, count)
    one = ctypes.create_string_buffer(32)
    library[name](one, data)
    assert one.raw == expected[:16] + bytes(16)


def check_together(directory, kernels, compiler, level):
    """They share one file, as reading <immintrin.h> takes longer than compiling a kernel."""
    source = "".join(
        emit_kernel(MATRICES[kind], name, algorithm) for name, (kind, algorithm) in kernels.items()
    )
    library = build(directory, source, compiler, level)
    for name, (kind, _) in kernels.items():
        check(library, name, MATRICES[kind])


@pytest.mark.parametrize(
    ("compiler", "level", "kinds"),
    [
        ("gcc", "-O2", ["dense", "zero"]),
        ("gcc", "-O0", ["sparse", "identity", "constant_rows"]),
        ("clang-19", "-O0", ["dense"]),
        ("clang-19", "-O2", ["dense"]),
    ],
)
def test_kernels_multiply(tmp_path, compiler, level, kinds):
    kernels = {f"{kind}{algorithm}": (kind, algorithm) for kind in kinds for algorithm in (1, 2)}
    check_together(tmp_path, kernels, compiler, level)


def test_portable_build_has_no_simd(tmp_path):
    library = build(tmp_path, emit_kernel(MATRICES["dense"], "mix"), "gcc", "-DCHAR2_PORTABLE")
    check(library, "mix", MATRICES["dense"], simd=False)
    assert not hasattr(library, "mix_blocks_avx2")


def test_name_may_be_one_that_the_kernel_uses_inside(tmp_path):
    names = "word", "shuffle", "x", "matrix", "constants", "mask_from_bit"
    check_together(tmp_path, dict.fromkeys(names, ("sparse", 1)), "gcc", "-O0")


def test_shuffles_are_as_few_as_the_cost_function_says():
    equation_1 = [[1, 0, 2, 2], [3, 1, 2, 3], [2, 3, 3, 2], [0, 2, 3, 1]]
    padded = [row + [0] * 12 for row in equation_1] + [[0] * 16] * 12
    assert [term.coefficient for term in MatrixTables(padded).shuffles] == [1, 2, 2, 3, 3]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([], "the matrix has 0 rows"),
        ([[1] * 12] * 12, "the matrix has 12 rows"),
        ([[1] * 16] * 15 + [[1] * 17], "row 15 has 17 entries"),
        ([1] * 16, "row 0 must be a list"),
        (None, "the matrix must be a list"),
        *(([[0] * 15 + [bad]] * 16, "row 0, column 15") for bad in (16, -1, 1.0, "1", None, True)),
    ],
)
def test_bad_matrix_is_named(matrix, message):
    with pytest.raises(DesignError, match=message):
        emit_kernel(matrix, "mix")


@pytest.mark.parametrize("name", ["", "2x", "a b", "f()", "mix\n", "é", "int", "_x", "size_t"])
def test_bad_name_is_refused(name):
    with pytest.raises(DesignError, match=r"C identifier|reserved"):
        emit_kernel(MATRICES["zero"], name)


def test_bad_algorithm_is_refused():
    with pytest.raises(DesignError, match="not 3"):
        emit_kernel(MATRICES["zero"], "mix", 3)
