"""A proof overrules another engine only in the states that it covered."""

import subprocess

import pytest
import report_support
from support import check, keyed

from ctaudit.engines import ENGINES
from ctaudit.model import gate, overruling
from ctaudit.model.results import Verdict

COMMON = """
#include <alloca.h>
#include <cpuid.h>
#define APART __attribute__((noipa)) static
static volatile uint8_t table[256], sink;
APART uint8_t hide(uint8_t x) { return x; }
APART void look_up(uint8_t x) { sink = table[x]; }
APART void scratch(uint8_t x) { *(volatile uint8_t *)alloca((x & 1) * 16 + 16) = 1; }
APART void deeper(uint8_t x) { scratch(x); sink = 0; }
APART uint8_t mask_by(uintptr_t bit) { return -(bit & 1); }
/* The model and stepping, in which Valgrind's CPU differs from every real one that we have met. */
APART unsigned signature(void) { unsigned a, b, c, d; __cpuid(1, a, b, c, d); return a; }
static unsigned at_start;
__attribute__((constructor)) static void detect(void) { at_start = signature(); }
"""
TRUE_ALARMS = {
    "alloca": "CT_RUN(scratch(key[0]))",
    "alloca_deeper": "CT_RUN(deeper(key[0]))",
    "aligned": "CT_RUN(look_up(key[0] & mask_by((uintptr_t)key >> 4)))",
    "misaligned": "CT_RUN(look_up(key[0] & mask_by(~(uintptr_t)key >> 4)))",
    "quarter": "CT_RUN(look_up(key[0] & mask_by((uintptr_t)key % 64 == 48)))",
    "asks_the_cpu": "CT_RUN(look_up(key[0] & mask_by(signature() != HOST)))",
    "asked_the_cpu": "CT_RUN(look_up(key[0] & mask_by(at_start != HOST)))",
    "second_call": "static uint8_t last; CT_RUN(look_up(last); last = key[0])",
}
# Only the set-up before the first mark reads the counter, and the second call is like the first.
WARMS_UP = """CT_TARGET(fifth_call) {
    static unsigned calls;
    uint8_t key, mask = mask_by(++calls == 5);
    ct_secret(&key, 1);
    CT_RUN(look_up(key & mask));
}"""
FALSE_ALARM = "CT_RUN(look_up(hide(key[0] + in[0]) - key[0]))"


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overruling")
    (folder / "host.c").write_text(
        "#include <stdint.h>\n#include <stdio.h>\n"
        + COMMON
        + 'int main() { printf("%u", at_start); }'
    )
    subprocess.run(["gcc", "host.c", "-o", "host"], cwd=folder, check=True)
    host = subprocess.run(["./host"], cwd=folder, check=True, capture_output=True, text=True).stdout
    bodies = TRUE_ALARMS | {"cancelled": FALSE_ALARM}
    source = COMMON + WARMS_UP + "".join(keyed(*item) for item in bodies.items())
    return check(folder, source, "--", "-mavx2", f"-DHOST={host}u", engine="taint,prove")


@pytest.mark.parametrize("name", [*TRUE_ALARMS, "fifth_call"])
def test_an_alarm_from_another_state_stands(checked, name):
    assert checked.result(name)["verdict"] == "leak"
    assert not any(alarm["dismissed_by"] for alarm in checked.findings(name, "taint"))


def test_an_alarm_that_is_false_in_every_state_is_dismissed(checked):
    assert checked.result("cancelled")["verdict"] == "proved"
    assert [alarm["dismissed_by"] for alarm in checked.findings("cancelled", "taint")] == ["prove"]


@pytest.mark.parametrize(("answer", "verdict"), [("unknown", "proved"), ("broken", "unknown")])
def test_a_proof_settles_a_doubt_but_no_fault_of_an_engine(answer, verdict):
    other = getattr(ENGINES["taint"].load(), answer)("cause")
    other.decides = ENGINES["taint"].decides
    checks = [other, report_support.check("prove", Verdict.PROVED)]
    overruling.settle(checks, {})
    assert gate.combine(checks) == verdict
