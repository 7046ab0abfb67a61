"""On a CPU that lacks a variant's instructions, its targets are skipped and do not crash."""

import re
import signal
import subprocess

import pytest
from library_build import archive_with_specs
from support import ROOT, check

FOLDERS = ("leakage", "dudect", "proofs", "proofs/fields", "proofs/diffusion", "proofs/gf2n")
HARNESSES = sorted(
    str(path.relative_to(ROOT))
    for folder in FOLDERS
    for path in (ROOT / folder).glob("*.c")
    if "int main(" not in path.read_text()
)
INCLUDES = [
    f"-I{ROOT}/{folder}" for folder in ("lib/include", "src/ctaudit/include", "proofs/spec")
]
SSE2, WITHOUT_AVX2, WITHOUT_PCLMUL = "qemu64", "Westmere", "max,-pclmulqdq"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emulated")
    runtime = ROOT / "tests/char2/run_targets.c"
    subprocess.run(["cc", *INCLUDES, "-c", runtime], cwd=folder, check=True)
    declared, defined = (
        set(re.findall(r"\bctaudit_[a-z_]+(?=[()])", path.read_text()))
        for path in (ROOT / "src/ctaudit/include/ctaudit.h", runtime)
    )
    rest = [f"-Wl,--defsym={name}=carry_on" for name in sorted(declared - defined)]
    linked = ["run_targets.o", archive_with_specs(), *rest]

    def program(harness):
        subprocess.run(["cc", *INCLUDES, harness, *linked], cwd=folder, check=True)
        return folder / "a.out"

    return program


def emulate(cpu, program, *targets):
    command = ["qemu-x86_64", "-cpu", cpu, program, *targets]
    return subprocess.run(command, cwd=program.parent, capture_output=True, text=True)


def skipped_on(cpu, program, *targets):
    done = emulate(cpu, program, *targets)
    outcomes = [line.split(" ", 1) for line in done.stdout.splitlines()]
    assert done.returncode == 0, f"{outcomes[-1][0]} on {cpu}: {done.stderr}"
    assert outcomes
    return [name for name, outcome in outcomes if outcome != "ran"]


@pytest.mark.parametrize("harness", HARNESSES)
def test_each_target_declares_all_that_it_needs(build, harness):
    program = build(ROOT / harness)
    if skipped := skipped_on(SSE2, program):
        skipped_on(WITHOUT_AVX2, program, *skipped)
        skipped_on(WITHOUT_PCLMUL, program, *skipped)


@pytest.mark.parametrize(
    ("cpu", "call"),
    [
        (SSE2, "char2_aes_sbox_shuffle_ssse3(bytes, bytes, 64)"),
        (WITHOUT_AVX2, "char2_aes_sbox_shuffle_avx2(bytes, bytes, 64)"),
        (WITHOUT_PCLMUL, "char2_gf256_mul_clmul(2, 3)"),
    ],
)
def test_a_variant_that_the_cpu_lacks_is_an_illegal_instruction(build, tmp_path, cpu, call):
    harness = tmp_path / "undeclared.c"
    harness.write_text(
        "#include <char2.h>\n#include <ctaudit.h>\nstatic uint8_t bytes[64];\n"
        f"CT_TARGET(undeclared) {{ {call}; }}\n"
    )
    assert emulate(cpu, build(harness)).returncode == -signal.SIGILL


def test_ctaudit_calls_an_unmet_need_skipped(tmp_path):
    source = f'#include "{ROOT}/leakage/cpu.h"\nCT_TARGET(wide) {{ NEEDS_AVX2; abort(); }}\n'
    cpu = ROOT / "lib/src/common/cpu.c"
    checked = check(tmp_path, source, cpu, "--", INCLUDES[0], "-DCHAR2_PORTABLE")
    assert checked.verdicts() == {"wide": "skipped"}, checked.output
    assert "AVX2" in str(checked.engine_check("wide"))
