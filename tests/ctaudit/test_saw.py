"""The saw engine. SAW does not run here: a stand-in prints what SAW's source says it prints."""

import os
import shutil
import time
from pathlib import Path

import pytest
from saw_support import needs, with_stand_in
from support import check, keyed

from ctaudit.engines.saw.process import Ending, read_answer, run_saw

CLANG = "clang-19"
pytestmark = needs(CLANG)


def claim(name, left, before=""):
    return f"""
CT_TARGET({name}) {{
    uint8_t a, b;
    ct_secret(&a, 1);
    ct_declassify(&a, 1);
    ct_public(&b, 1);
    {before};
    uint8_t left = {left}, right = a ^ b;
    ct_equal(&left, &right, 1);
}}
"""


TRUE = "(a | b) - (a & b)"
RARE = "a ^ b ^ (a == 7 && b == 9)"
HARNESS = "".join(
    [
        "uint8_t in_assembly(uint8_t);\nstatic int calls;\n",
        '__attribute__((target("sse4.2"))) int crc(int x) {',
        "return __builtin_ia32_crc32qi(0, x); }\n",
        "__attribute__((weak)) int replaceable(int x) { return x; }\n",
        *(claim(name, TRUE) for name in ("holds", "spurious", "broken", "silent", "other")),
        claim("second_tactic", TRUE),
        claim("rare", RARE),
        claim("rare_in_class", "a ^ b ^ (ct_class() && a == 7 && b == 0)"),
        claim("plainly_false", "~(a ^ b)"),
        claim("inline_assembly", TRUE, '__asm__ volatile("nop")'),
        claim("assembly_file", "in_assembly(a ^ b)"),
        claim("library", TRUE, "(void)getenv((char[]){65, 0})"),
        claim("exits", TRUE, "if (a == 7 && b == 9) exit(0)"),
        claim("intrinsic", TRUE, "crc(a)"),
        claim("weak", "replaceable(a ^ b)"),
        claim("start_up", TRUE, "calls++"),
        "CT_TARGET(constant) { int a = 1, b = 1; ct_equal(&a, &b, sizeof a); }\n",
        keyed("no_claim", "CT_RUN(out[0] = key[0] ^ 1)"),
    ]
)
ASSEMBLY = """\
.globl in_assembly
in_assembly: mov %edi, %eax; ret
.section .note.GNU-stack, "", @progbits
"""
REPLIES = {
    "rare": "refute(input=[7, 9])",
    "rare_in_class": "refute(input=[7], class_bit=255)",
    "spurious": "refute(input=[7, 9])",
    "broken": "sys.exit('proof.saw:3:1: Unbound variable: llvm_verity')",
    "silent": "pass",
    "other": "print('Proof succeeded!', entry + '2')",
    "second_tactic": "sys.exit('no') if 'tactic = rme' in script else succeed()",
}


def check_saw(folder, source, env, *arguments, cc=CLANG, files=None):
    return check(folder, source, *arguments, engine="saw", cc=cc, env=env, files=files)


def test_each_reply_and_obstacle_gets_its_verdict(tmp_path):
    env = with_stand_in(tmp_path, REPLIES)
    checked = check_saw(tmp_path, HARNESS, env, files={"other.s": ASSEMBLY})
    expected = {
        "holds": ("proved", None),
        "second_tactic": ("proved", None),
        "rare": ("differs", None),
        "rare_in_class": ("differs", None),
        "plainly_false": ("differs", None),
        "spurious": ("unknown", "the two sides agree on its counterexample"),
        "broken": ("unknown", "script error: proof.saw:3:1: Unbound variable"),
        "silent": ("unknown", "without reporting a proof"),
        "other": ("unknown", "without reporting a proof"),
        "inline_assembly": ("unknown", "holds inline assembly"),
        "assembly_file": ("unknown", "`in_assembly` is defined in other.s"),
        "library": ("unknown", "`getenv` has no bitcode"),
        "exits": ("unknown", "`exit` has no bitcode"),
        "intrinsic": ("unknown", "model of the intrinsic `llvm.x86.sse42.crc32"),
        "weak": ("unknown", "`replaceable` is weak"),
        "start_up": ("unknown", "may set `calls` at start-up"),
        "constant": ("error", "depend on no input"),
        "no_claim": ("skipped", "inapplicable"),
    }
    assert checked.verdicts() == {name: verdict for name, (verdict, _) in expected.items()}
    for name, (_, reason) in expected.items():
        assert (reason or "") in (checked.engine_check(name)["reason"] or ""), name
    assert checked.status == 1

    (finding,) = checked.findings("rare")
    assert [given["bytes"] for given in finding["counterexample"]["inputs"]] == ["07", "09"]
    assert "before SAW ran" in checked.engine_check("plainly_false")["detail"]
    proof = checked.engine_check("holds")
    assert "not in the machine code" in proof["scope"]
    assert '"ctaudit_saw_holds" 2 1 [];' in Path(proof["measurements"]["script"]).read_text()
    assert checked.engine_check("second_tactic")["measurements"]["tactic"] != "rme"


def test_a_saw_that_proves_everything_proves_nothing(tmp_path):
    checked = check_saw(tmp_path, claim("rare", RARE), with_stand_in(tmp_path, {}, control=False))
    assert checked.verdicts() == {"rare": "unknown"}
    assert "missed its built-in control" in checked.result("rare")["reason"]
    assert checked.status == 1


def test_a_claim_that_ignores_its_input_is_not_passed_to_saw(tmp_path):
    source = "CT_TARGET(t) { int x, a = 1, b = 1; ct_secret(&x, 4); ct_equal(&a, &b, 4); }"
    checked = check_saw(tmp_path, source, with_stand_in(tmp_path, {}))
    assert (checked.status, checked.verdicts()) == (3, {"t": "unknown"})
    assert "same bytes" in checked.output


def test_a_linker_flag_that_swaps_code_is_refused(tmp_path):
    env = with_stand_in(tmp_path, {})
    checked = check_saw(tmp_path, claim("holds", TRUE), env, "--", "-Wl,--wrap=f")
    assert checked.verdicts() == {"holds": "unknown"}
    assert "--wrap=f" in checked.result("holds")["reason"]


def test_without_saw_or_clang_it_is_skipped(tmp_path):
    folders = [folder for folder in os.get_exec_path() if not shutil.which("saw", path=folder)]
    env = {**os.environ, "PATH": os.pathsep.join(folders)}
    checked = check_saw(tmp_path, claim("holds", TRUE), env, cc=f"gcc,{CLANG}")
    assert checked.verdicts() == {"holds": "skipped"}
    reasons = {result["compiler"]: result["reason"] for result in checked.results}
    assert reasons == {"gcc": "inapplicable", CLANG: "unavailable"}
    assert checked.status == 3


def test_the_time_limit_ends_the_solvers_too(tmp_path, monkeypatch):
    (tmp_path / "saw").write_text("#!/bin/sh\nsleep 600 &\necho $! > solver\nwait\n")
    (tmp_path / "saw").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert run_saw(tmp_path / "proof.saw", ["f"], 2).ending is Ending.LATE
    command = Path("/proc", (tmp_path / "solver").read_text().strip(), "cwd")
    deadline = time.monotonic() + 30
    while command.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not command.exists()


FAILED = """\
[03:08:30.001] Checking proof obligations f...
[03:08:30.007] Subgoal failed: f safety assertion:
Undefined behavior encountered
[03:08:30.007] SolverStats {solverStatsSolvers = fromList ["W4 ->z3"], solverStatsGoalSize = 382}
[03:08:30.007] ----------Counterexample----------
%s
[03:08:30.007] ----------------------------------
Proof failed.
"""


@pytest.mark.parametrize(
    ("lines", "values"),
    [
        ("[03:08:30.007]   input: [1,\n 22,\n 3]\n  class_bit: 4", [[1, 22, 3], [4]]),
        ("<<All settings of the symbolic variables constitute a counterexample>>", []),
    ],
)
def test_counterexamples_are_read(lines, values):
    answer = read_answer(2, FAILED % lines, ["f"])
    assert (answer.ending, list(answer.values.values())) == (Ending.REFUTED, values)
    assert answer.message == "f safety assertion: Undefined behavior encountered"


@pytest.mark.parametrize(
    ("status", "output", "functions", "ending"),
    [
        (0, "[01:33:31.738] Proof succeeded! f\n", ["f"], Ending.PROVED),
        (0, "Proof succeeded! f\n", ["f", "f"], Ending.BROKEN),
        (2, "Proof succeeded! f\n", ["f"], Ending.BROKEN),
        (-9, "", ["f"], Ending.BROKEN),
        (0, 'print "Proof succeeded! f\n', ["f"], Ending.BROKEN),
        (0, "Subgoal failed: f\nProof succeeded! f\n", ["f"], Ending.BROKEN),
        (2, "Subgoal failed: f\nProof failed 1 goals remaining.\n", ["f"], Ending.BROKEN),
    ],
)
def test_only_a_reported_proof_is_a_proof(status, output, functions, ending):
    assert read_answer(status, output, functions).ending is ending
