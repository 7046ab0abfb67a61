"""An entry covers the callers, secrets and instructions that it was given, and no others."""

import re
import shlex
import shutil

import pytest
from support import ROOT, check, check_files, ctaudit

from ctaudit.config import baseline as baseline_file

BASELINE = "ctaudit-baseline.toml"
# Each of these leaks in `pick`, and leaks more there with -DNEW.
LIBRARY = """\
#include <stdint.h>
#define APART __attribute__((noinline))
volatile int sink;
APART void pick(uint8_t x) { if (x & 1) sink++; }
APART void near(uint8_t x) { pick(x); sink++; }
APART void middle(uint8_t x) { near(x); sink++; }
APART void far(uint8_t x) { middle(x); sink++; }
APART void caller(uint8_t *flag, uint8_t *key, uint32_t mode) {
    pick(key[15]);
    if (NEW) pick(key[0]);
    sink++;
}
APART void deep(uint8_t *flag, uint8_t *key, uint32_t mode) {
    far(key[15]);
    if (NEW) far(key[0]);
    sink++;
}
APART void tail(uint8_t *flag, uint8_t *key, uint32_t mode) {
    if (NEW && (mode & 1)) { sink = 1; pick(key[0]); return; }
    near(key[15]);
}
APART void secret(uint8_t *flag, uint8_t *key, uint32_t mode) {
    pick(*flag ^ (NEW & key[0]));
    sink += key[1];
}
#define TEST(k) do { if (k[0]) sink++; if (NEW && k[1]) sink--; } while (0)
APART void longer(uint8_t *flag, uint8_t *key, uint32_t mode) {
    TEST(key);
}
static volatile int turns = 1 + 15 * NEW;
#define SCAN(k) for (int i = 0; i < turns && ((volatile uint8_t *)k)[i]; i++) sink++
APART void looping(uint8_t *flag, uint8_t *key, uint32_t mode) {
    SCAN(key);
}
APART void rare(uint8_t *flag, uint8_t *key, uint32_t mode) {
    pick(*flag ^ (NEW && mode == 0x1234567 ? key[0] : 0));
    sink += key[1];
}
"""
TARGET = """
void {0}(uint8_t *, uint8_t *, uint32_t);
CT_TARGET({0}) {{
    uint8_t flag[1], key[16], copy = 0;
    uint32_t mode;
    ct_secret(flag, 1), ct_secret(key, 16), ct_public(&mode, 4);
    CT_RUN({0}(flag, key, mode); copy = *flag);
    ct_output(&copy, 1);
}}
"""
GROWTH = {
    "caller": ["the caller `caller: if (NEW) pick(key[0]);`"],
    "deep": ["the caller `deep: if (NEW) far(key[0]);`"],
    "tail": ["the caller `tail: if (NEW && (mode & 1)) { sink = 1; pick(key[0]); return; }`"],
    "secret": ["the secret `key`"],
    "longer": ["2 leaking instructions, only 1"],
    "rare": ["the secret `key`"],
    "looping": ["a leak on several turns of a loop, only one"],
}
NEEDS_PROOF = ("rare", "looping")


def gate(folder, new, targets=tuple(GROWTH), library=LIBRARY, **options):
    harness = "".join(map(TARGET.format, targets))
    return check(folder, harness, "--", f"-DNEW={new}", files={"lib.c": library}, **options)


def accept(folder, status="public"):
    done = ctaudit(folder, "accept", "result.json", f"--status={status}", "--reason=so")
    assert done.returncode == 0


def run_suggested(folder, output):
    (command,) = re.findall(r"^    ctaudit (accept .*)$", output, re.MULTILINE)
    assert ctaudit(folder, *shlex.split(command)).returncode == 0


@pytest.mark.parametrize(
    ("engine", "cc"), [("prove", "gcc"), ("taint", "gcc"), ("msan", "clang-19")]
)
def test_each_engine_sees_an_entry_outgrown(tmp_path, engine, cc):
    targets = [name for name in GROWTH if name not in NEEDS_PROOF or engine == "prove"]
    options = {"targets": targets, "engine": engine, "cc": cc}
    gate(tmp_path, 0, **options)
    accept(tmp_path)
    assert gate(tmp_path, 0, **options).status == 0
    grown = gate(tmp_path, 1, **options)
    assert (grown.status, "stale" in grown.output) == (1, False)
    for name in targets:
        (finding,) = grown.findings(name)
        assert (finding["accepted"], finding["uncovered"]) == (None, GROWTH[name]), name
    run_suggested(tmp_path, grown.output)
    assert len(baseline_file.load(tmp_path / BASELINE)) == len(targets)
    assert gate(tmp_path, 1, **options).status == 0


def test_a_known_leak_may_take_more_instructions_but_no_more_callers(tmp_path):
    gate(tmp_path, 0, ["longer", "caller"], engine="taint")
    accept(tmp_path, "known-leak")
    run = gate(tmp_path, 1, ["longer", "caller"], engine="taint")
    assert [result["accepted"] for result in run.results] == [True, False]


def test_an_entry_survives_inlining_tail_calls_and_other_compilers(tmp_path):
    targets = ["caller", "deep", "tail"]
    gate(tmp_path, 0, targets, engine="taint,prove")
    accept(tmp_path)
    edited = "\n\n" + LIBRARY.replace("near(key[15]);", "near( key[15] ); // Why.\n sink++;")
    inlined = edited.replace("__attribute__((noinline))", "")
    for library in (edited, inlined):
        run = gate(
            tmp_path, 0, targets, library, engine="taint,prove", cc="gcc,clang-19", opt="O0,O2"
        )
        assert run.status == 0, run.output


def test_a_leak_under_very_many_call_stacks_lists_them_all(tmp_path):
    calls = "".join(f"    pick(key[{n % 16}] + {n});\n" for n in range(40))
    library = LIBRARY.replace("    pick(key[15]);\n", calls)
    gate(tmp_path, 0, ["caller"], library, engine="prove")
    accept(tmp_path)
    (finding,) = gate(tmp_path, 1, ["caller"], library, engine="prove").findings("caller")
    assert finding["uncovered"] == GROWTH["caller"]


def test_a_stored_entry_covers_one_of_each_until_it_is_completed(tmp_path):
    stored = (ROOT / "tests/ctaudit/stored/baseline-1.toml").read_text()
    (tmp_path / BASELINE).write_text(stored)
    targets = ["caller", "secret", "longer"]
    assert gate(tmp_path, 0, targets, engine="taint,prove").status == 0
    grown = gate(tmp_path, 1, targets, engine="taint,prove")
    assert not any(result["accepted"] for result in grown.results)
    # Without --json, the command must still have results to work from.
    arguments = ["harness.c", "lib.c", "--cc", "gcc", "--opt", "O2", "--", "-DNEW=1"]
    run_suggested(tmp_path, ctaudit(tmp_path, "check", *arguments).stdout)
    assert check_files(tmp_path, *arguments).status == 0
    completed = iter((tmp_path / BASELINE).read_text().splitlines())
    assert all(line in completed for line in stored.splitlines())


def test_stored_results_keep_their_status_and_can_still_be_accepted(tmp_path):
    shutil.copy(ROOT / "tests/ctaudit/stored/results-1.json", tmp_path / "result.json")
    assert ctaudit(tmp_path, "report", "result.json", "--html=r.html").returncode == 1
    accept(tmp_path)
    assert gate(tmp_path, 0, ["caller"], engine="taint").status == 0
    assert gate(tmp_path, 1, ["caller"], engine="taint").status == 1


@pytest.mark.parametrize("options", [[], ["--status=public"], ["--update", "--reason=x"]])
def test_accept_takes_a_status_and_a_reason_or_else_updates(tmp_path, options):
    done = ctaudit(tmp_path, "accept", "result.json", *options)
    assert done.returncode == 2 and "--update" in done.stderr
