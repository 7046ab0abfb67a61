"""proofs/saw/, as far as it can be checked without SAW."""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from saw_support import (
    calls,
    disassemble,
    goals,
    misfits,
    mutable_globals,
    native,
    needs,
    script_errors,
    syntax_errors,
    with_stand_in,
)
from support import ROOT

from ctaudit.engines.saw.module import Module

CLANG = "clang-19"
FOLDER = ROOT / "proofs/saw"
SCRIPTS = sorted(FOLDER.glob("*.saw"))
HANG = "import time; time.sleep(600)"
FLAGS = set(Path("/proc/cpuinfo").read_text().split())


def tool(name, *arguments, env=None):
    command = [sys.executable, FOLDER / name, *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("path", [*SCRIPTS, *sorted(FOLDER.glob("*.cry"))], ids=lambda p: p.name)
def test_it_parses(path):
    text = path.read_text()
    assert (script_errors(text) if path.suffix == ".saw" else syntax_errors("cryptol", text)) == []


@needs(CLANG)
@pytest.mark.skipif(not {"avx2", "pclmulqdq"} <= FLAGS, reason="needs AVX2 and PCLMULQDQ")
def test_the_scripts_are_current_and_fit_bitcode_whose_claims_hold(tmp_path):
    done = tool("generate.py", tmp_path)
    assert done.returncode == 0, done.stderr
    with_claims = {path.stem for path in SCRIPTS if goals(path.read_text())}
    sources = (ROOT / "proofs").rglob("*.c")
    harnesses = [p for p in sources if p.parent.name != "spec" and p.name != "oracle.c"]
    assert with_claims == {path.stem for path in harnesses} != set()
    for path in SCRIPTS:
        script = path.read_text()
        bitcode = tmp_path / re.search(r'llvm_load_module "(.*)"', script)[1]
        module = Module(disassemble(CLANG, bitcode))
        assert not re.search(r"\b(poison|asm)\b", re.sub(r'"[^"]*"', "", module.text))
        assert misfits(script, module) == []
        reach = module.reach(*(name for name, _, _ in calls(script)))
        assert reach.functions
        assert reach.obstacles == []
        assert [*reach.intrinsics] == re.findall(r'llvm_unsafe_assume_spec m "(.*?)"', script)
        assert set(reach.variables) == mutable_globals(script) - {"ctaudit_run"}
        if goals(script):
            assert_sizes_are_exact(native(CLANG, bitcode, tmp_path), goals(script))


def assert_sizes_are_exact(results, stated):
    draw = random.Random(1).randbytes
    for fill in (draw, bytes):
        assert set(results(*((e, fill(size), claims, 0) for e, size, claims in stated))) == {1}
    assert set(results(*((e, draw(size - 1), claims, 0) for e, size, claims in stated))) == {0}
    assert set(results(*((e, draw(size), claims + 1, 0) for e, size, claims in stated))) == {0}


def test_the_constants_in_cryptol_are_those_of_the_c():
    def both(cryptol, c):
        return (FOLDER / cryptol).read_text(), (ROOT / "proofs/spec" / c).read_text()

    cryptol, c = both("Fields.cry", "small_fields.c")
    assert [
        sum(1 << int({"1": 0, "x": 1}.get(term, term[3:])) for term in polynomial.split(" + "))
        for polynomial in re.findall(r"<\| (.*) \|>", cryptol)
    ] == [int(number, 16) for number in re.findall(r"\.polynomial = (\w+)", c)]

    cryptol, c = both("Diffusion.cry", "diffusion.c")
    entries = [int(digit, 16) for row in re.findall(r"0x(\w{16})", cryptol) for digit in row]
    assert entries == [int(n) for row in re.findall(r"\{(\d.*)\},", c) for n in row.split(",")]

    cryptol, c = both("Icepole.cry", "icepole.c")
    assert re.findall(r"0x\w{16}", cryptol)[12:] == re.findall(r"0x\w{16}", c)


@pytest.mark.parametrize(
    ("reply", "flags", "status", "summary"),
    [
        ("succeed()", [], 0, "2 proved, 0 failed proof"),
        ("refute()", ["--allow-late"], 1, "1 proved, 1 failed proof"),
        ("pass", ["--allow-late"], 1, "1 proved, 0 failed proof, 1 script error"),
        ("succeed()", ["--only", "none"], 2, "no proof in"),
        (HANG, ["--only", "m:first", "--seconds", "0.05"], 3, "1 out of time"),
        (HANG, ["--only", "m:first", "--seconds", "0.05", "--allow-late"], 0, "1 out of time"),
    ],
)
def test_the_runner_takes_each_claim_alone(tmp_path, reply, flags, status, summary):
    (tmp_path / "m.bc").touch()
    (tmp_path / "m.saw").write_text(
        'm <- llvm_load_module "m.bc";\n'
        'claims_hold "ctaudit_saw_first" 1 1;\nclaims_hold "ctaudit_saw_second" 1 1;\n'
    )
    done = tool("run.py", tmp_path, *flags, env=with_stand_in(tmp_path, {"first": reply}))
    assert (done.returncode, summary in done.stdout + done.stderr) == (status, True), done
