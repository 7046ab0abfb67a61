"""The library's masked layers: their circuits compose, and the library builds for Cortex-M4."""

import shutil
import subprocess

import pytest
from support import ROOT

from char2.circuit import Circuit, Gate, Op
from char2.mask.composition import find_flaw
from char2.mask.refresh import refreshed
from char2.masked_layers import BOXES, compile_program, load


def as_run(program):
    """The circuit that the library's loop computes. Its last input is the constant 1."""
    wire_in = list(range(program.slots))
    gates, remaining = [], iter(program.gates)
    for xors, ands in program.stages:
        for op in [Op.XOR] * xors + [Op.AND] * ands:
            result, left, right = next(remaining)
            gates.append(Gate(op, (wire_in[left], wire_in[right])))
            wire_in[result] = program.bits + len(gates)
    return Circuit(program.bits + 1, tuple(gates), tuple(wire_in[s] for s in program.outputs))


@pytest.mark.parametrize("box", BOXES)
def test_the_program_is_its_circuit_and_composes(box):
    circuit = load(box)
    table = as_run(compile_program(circuit)).table()
    assert table[len(table) // 2 :] == circuit.table()
    assert find_flaw(refreshed(circuit)) is None


def test_dependent_ands_are_not_paired():
    gates = Gate(Op.AND, (0, 1)), Gate(Op.AND, (2, 3)), Gate(Op.AND, (0, 2)), Gate(Op.XOR, (4, 5))
    assert compile_program(Circuit(3, gates, (6,))).stages == [(0, 1), (0, 2), (1, 0)]


@pytest.mark.skipif(not shutil.which("arm-none-eabi-gcc"), reason="needs the Arm cross compiler")
def test_the_library_builds_for_cortex_m4(tmp_path):
    tools = ["CC=arm-none-eabi-gcc", "AR=arm-none-eabi-ar"]
    flags = "CFLAGS=-Os -mcpu=cortex-m4 -mthumb -Werror"
    archive = tmp_path / "libchar2.a"
    subprocess.run(
        ["make", "-s", f"BUILD={tmp_path}", *tools, flags, archive], cwd=ROOT, check=True
    )
    symbols = subprocess.check_output(["arm-none-eabi-nm", archive], text=True)
    assert " T char2_masked_aes_paired" in symbols
