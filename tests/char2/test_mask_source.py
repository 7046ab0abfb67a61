import ctypes
import random
import shutil
import subprocess
from functools import reduce
from operator import xor

import pytest
from support import ROOT

from char2 import bristol
from char2.circuit import Circuit, Gate, Op
from char2.errors import DesignError
from char2.mask.refresh import refreshed
from char2.mask.source import masked_c

STRICT = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
FILL = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
# Its outputs repeat and include an input, and it has an unused gate and no AND.
LINEAR = Circuit(3, (Gate(Op.INV, (1,)), Gate(Op.XOR, (0, 0)), Gate(Op.XOR, (3, 0))), (5, 0, 5))


def shipped(name):
    return bristol.read((ROOT / f"src/char2/circuits/{name}.bristol").read_text(), name)


@pytest.mark.parametrize(
    ("name", "shares", "word", "flags"),
    [
        ("present", 2, ctypes.c_uint8, []),
        ("icepole", 20, ctypes.c_uint32, []),
        ("serpent0", 4, ctypes.c_uint16, ["-DCHAR2_NO_ASM"]),
        ("aes", 3, ctypes.c_uint64, []),
        (None, 5, ctypes.c_uint32, []),
    ],
)
def test_masked_c_computes_the_table_in_place(tmp_path, name, shares, word, flags):
    plain = shipped(name) if name else LINEAR
    circuit, bits, rng = refreshed(plain), 8 * ctypes.sizeof(word), random.Random(shares)
    (tmp_path / "box.c").write_text(masked_c(circuit, "box"))
    macros = [f"-DCHAR2_SHARES={shares}", f"-DCHAR2_SLICE=uint{bits}_t", *flags]
    command = ["cc", *STRICT, *macros, "-shared", "-fPIC", "box.c", "-o", "box.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    box, tables, drawn = ctypes.CDLL(str(tmp_path / "box.so")).box, plain.truth_tables(), []

    @FILL
    def fill(_, address, size):
        drawn.append(size)
        ctypes.memmove(address, rng.randbytes(size), size)

    for start in range(0, 1 << plain.input_bits, bits):
        lanes = (1 << min(bits, 1 << plain.input_bits)) - 1
        words = []
        for table in tables[: plain.input_bits]:
            masks = [rng.getrandbits(bits) for _ in range(shares - 1)]
            words += [*masks, reduce(xor, masks, table >> start & lanes)]
        state = (word * len(words))(*words)
        drawn.clear()
        box(state, state, fill, None)
        for bit, wire in enumerate(plain.outputs):
            value = reduce(xor, state[bit * shares : (bit + 1) * shares])
            assert value & lanes == tables[wire] >> start & lanes
        assert sum(drawn) == plain.count(Op.AND) * shares * (shares - 1) * bits // 8


@pytest.mark.parametrize("compiler", ["clang-19", "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb"])
def test_masked_c_compiles_without_warnings(tmp_path, compiler):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"no {compiler}")
    (tmp_path / "box.c").write_text(masked_c(refreshed(shipped("present")), "box"))
    command = [*compiler.split(), *STRICT, "-ffreestanding", "-c", "box.c"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_flawed_circuits_and_bad_names_are_refused():
    with pytest.raises(DesignError, match="needs more refreshes"):
        masked_c(Circuit(1, (Gate(Op.AND, (0, 0)),), (1,)), "box")
    with pytest.raises(DesignError, match="C identifier"):
        masked_c(LINEAR, "box(); /*")


def test_independent_ands_stay_adjacent():
    plain = Circuit(3, tuple(Gate(Op.AND, pair) for pair in [(0, 1), (0, 2), (3, 4)]), (5, 3))
    circuit = refreshed(plain)
    assert [gate.op.value[0] for gate in circuit.gates] == list("RRAARA")
    assert circuit.table() == plain.table()
