"""`equiv` from the outside: proofs, counterexamples, vacuous claims and composition."""

import pytest
from support import check


def claim(name, left, right, before="", type_="uint64_t"):
    return f"""
CT_TARGET({name}) {{
    {type_} x, y;
    ct_secret(&x, sizeof x);
    ct_public(&y, sizeof y);
    {before};
    {type_} left = {left}, right = {right};
    ct_equal(&left, &right, sizeof left);
}}
"""


GF256 = """
#define APART __attribute__((noinline)) static
APART uint8_t branching(uint8_t a, uint8_t b) {
    uint8_t product = 0;
    for (; b; b >>= 1) {
        if (b & 1) product ^= a;
        if (a & 0x80) a = a << 1 ^ 0x1b; else a <<= 1;
    }
    return product;
}
APART uint8_t masked(uint8_t a, uint8_t b) {
    unsigned wide = 0;
    for (int i = 0; i < 8; i++) wide ^= -(b >> i & 1) & a << i;
    for (int i = 14; i >= 8; i--) wide ^= -(wide >> i & 1) & 0x11b << (i - 8);
    return wide;
}
APART uint8_t by_table(uint8_t a) {
    static uint8_t squares[256];
    for (int i = 0; i < 256; i++) squares[i] = masked(i, i);
    return squares[a];
}
"""


@pytest.mark.parametrize(("cc", "opt"), [("gcc", "O0"), ("clang", "O3")])
def test_specifications_may_branch_and_use_tables(tmp_path, cc, opt):
    source = GF256 + claim("branches", "branching(x, y)", "masked(x, y)", type_="uint8_t")
    source += claim("table", "by_table(x)", "masked(x, x)", type_="uint8_t")
    source += claim("carries", "x + y", "(x ^ y) + 2 * (x & y)")
    source += claim("declassified", "x", "kept", "uint64_t kept = x; ct_declassify(&x, 8)")
    source += claim("on_a_path", "x < 9 ? x % 9 : x", "x")
    checked = check(tmp_path, source, engine="equiv", cc=cc, opt=opt)
    assert set(checked.verdicts().values()) == {"proved"}
    assert checked.status == 0
    assert all(result["checks"][0]["measurements"]["method"] for result in checked.results)


def test_a_rare_difference_comes_with_its_input(tmp_path):
    source = claim("rare", "x ^ (x == 0x0123456789abcdef)", "x")
    source += claim("rare_branch", "r", "x", "uint64_t r = x; if (y == 77777777777) r++")
    source += claim("classified", "x + k", "x + 5", "uint64_t k = 5; ct_classify(&k, 8)")
    source += claim("one_class", "x + ct_class()", "x")
    source += claim("unmodelled", "(uint64_t)(x * 1.5)", "x")
    source += claim("second", "x + (y == 99999999999)", "x", "uint64_t c = x; ct_equal(&c, &x, 8)")
    checked = check(tmp_path, source, engine="equiv")
    verdicts = checked.verdicts()
    # No real run gives `k` another value, so there is no difference to replay, and no proof.
    assert verdicts.pop("classified") == "unknown"
    assert "ct_classify" in checked.result("classified")["reason"]
    assert set(verdicts.values()) == {"differs"}
    assert checked.status == 1
    (finding,) = checked.findings("rare")
    assert (finding["kind"], finding["file"]) == ("mismatch", "harness.c")
    assert "ct_equal" in finding["source"]
    example = finding["counterexample"]
    assert example["inputs"][0] == {"role": "secret", "name": "&x", "bytes": "efcdab8967452301"}
    assert (example["left"], example["right"]) == ("eecdab8967452301", "efcdab8967452301")
    assert "&x = efcdab8967452301" in checked.output


def test_a_claim_that_says_nothing_is_no_proof(tmp_path):
    source = claim("constant", "3", "3")
    source += claim("unreached", "x", "x", "volatile int no = 0; if (no) ct_equal(&x, &y, 8)")
    source += claim("traps", "x", "x", "if (y == 123456789012) __builtin_trap()")
    source += claim("requires", "x", "x", "ct_require(y != 123456789012)")
    source += claim("floats", "(uint64_t)(x * 1.5L)", "(uint64_t)(x * 1.5L)")
    source += "CT_TARGET(only_runs) { int k; ct_secret(&k, 4); CT_RUN(k++); }\n"
    source += "CT_TARGET(runs_and_unreached) { int k, j = 0; ct_secret(&k, 4); CT_RUN(k++);"
    source += " if (j) ct_equal(&k, &j, 4); }\n"
    checked = check(tmp_path, source, engine="equiv")
    assert checked.verdicts() == {
        "constant": "error",
        "unreached": "error",
        "runs_and_unreached": "error",
        "traps": "unknown",
        "requires": "unknown",
        "floats": "unknown",
        "only_runs": "skipped",
    }
    assert "does not depend on any input" in checked.result("constant")["reason"]
    assert "never reached" in checked.result("unreached")["reason"]
    assert "is not modelled" in checked.result("floats")["reason"]


def test_a_spent_budget_is_unknown(tmp_path):
    source = GF256 + claim("t", "branching(x, y)", "masked(x, y)", type_="uint8_t")
    checked = check(tmp_path, source, "--budget", "0.00001", engine="equiv")
    assert checked.verdicts() == {"t": "unknown"}
    assert "budget" in checked.result("t")["reason"]


def powers(multiply):
    return f"{multiply}({multiply}({multiply}(x, y), x), y)"


def test_a_proved_function_stands_in_for_its_specification(tmp_path):
    source = GF256 + "CT_STAND_IN(masked, branching, 2, 1)\n"
    source += claim("right", powers("branching"), powers("masked"), type_="uint8_t")
    source += claim("wrong", powers("branching"), powers("masked") + " ^ (x == 9)", type_="uint8_t")
    checked = check(tmp_path, source, "--html", "report.html", engine="equiv")
    assert checked.verdicts() == {"right": "proved", "wrong": "differs"}
    lemmas = checked.engine_check("right")["measurements"]["rests_on"]
    assert {(x["function"], x["specification"]) for x in lemmas} == {("masked", "branching")}
    assert sum(lemma["calls"] for lemma in lemmas) == 3
    assert "What rests on what" in (tmp_path / "report.html").read_text()


def test_a_wrong_stand_in_gives_no_wrong_verdict(tmp_path):
    source = """
#define APART __attribute__((noipa)) static
static uint64_t mode;
APART uint64_t plain(uint64_t a) { return a * 2; }
APART uint64_t rarely_wrong(uint64_t a) { return a * 2 + (a == 0xfedcba9876); }
APART uint64_t narrow_spec(uint64_t a) { return a & 0xff; }
APART uint64_t narrow(uint64_t a) { return a; }
APART uint64_t modal_spec(uint64_t a) { return a + mode; }
APART uint64_t modal(uint64_t a) { return a; }
APART void alias_spec(volatile uint64_t *to, const uint64_t *from) { *to = 0; *to = *from; }
APART void alias(uint64_t *to, const uint64_t *from) { *to = *from; }
CT_STAND_IN(rarely_wrong, plain, 1, 8)
CT_STAND_IN(narrow, narrow_spec, 1, 8)
CT_STAND_IN(modal, modal_spec, 1, 8)
CT_STAND_IN(alias, alias_spec, 2, 0)
"""
    source += claim("hides_nothing", "plain(x)", "rarely_wrong(x)")
    source += claim("still_proved", "plain(x)", "x + x")
    # Each lemma holds at the first call, and must not be reused at the second.
    source += claim("wider_input", "narrow_spec(x)", "x", "narrow_spec(x & 0xff)")
    source += claim("other_global", "modal_spec(x)", "x", "mode = 0; modal_spec(x); mode = 1")
    source += claim("aliased", "z", "x", "uint64_t z; alias_spec(&z, &x); alias_spec(&z, &z)")
    checked = check(tmp_path, source, engine="equiv")
    verdicts = checked.verdicts()
    assert verdicts.pop("still_proved") == "proved"
    assert set(verdicts.values()) == {"differs"}
    assert "stand-in was not used" in checked.engine_check("still_proved")["detail"]
