"""The provers on floating point and on the instructions for ciphers and hashes."""

import pytest
from support import check, ctaudit
from x86_machine import FEATURES

COMMON = """
#include <fenv.h>
#include <immintrin.h>
#include <math.h>
#define APART __attribute__((noipa)) static
static volatile uint8_t table[256], sink;
static volatile double third = 1.0 / 3, result;
APART void look_up(uint64_t x) { sink = table[x & 255]; }
"""
FLOATS = {
    "proved_arithmetic": "result = llrint(fmax(key * third - in, 2.5)) + (float)key",
    "proved_public_division": "result = key * (sqrt(in * in + 1.0) / third)",
    # Six thirds add up to just less than two.
    "proved_exact_bound": "for (double x = 0; x < 1.9; x += third) if (x > 1.8) look_up(key)",
    "leak_exact_bound": "for (double x = 0; x < 2; x += third) if (x > 1.8) look_up(key)",
    "proved_printing": 'char s[32]; sprintf(s, "%.3f", exp(third)); if (s[4] != 54) look_up(key)',
    "proved_cancelled": "look_up((int)((double)(key & 15) * 2) & 1)",
    "leak_dividend": "result = key / third",
    "leak_divisor": "result = 1.0f / (key | 1)",
    "leak_root": "result = _mm_sqrt_pd(_mm_set_pd(key, 2))[1]",
    "leak_comparison": "if (key * third > 5) sink = 1",
    "leak_conversion": "look_up(key * third)",
    "leak_sticky_flags": "_mm_setcsr(0x1f80); result = key * third; look_up(_mm_getcsr())",
    "leak_flags_of_last_call": "look_up(_mm_getcsr()); _mm_setcsr(0x1f80); result = key * third",
    "proved_cleared_flags": "result = key * third; _mm_setcsr(0x1f80); look_up(_mm_getcsr())",
    "leak_rounding": "_mm_setcsr(0x1f80 | (key & 1) << 14); look_up(llrint(third))",
    "leak_rounding_of_last_call": "if (llrint(third)) look_up(key); fesetround(FE_UPWARD)",
}


def targets(cases):
    return "".join(
        f"""APART void {name}_code(int32_t key, int32_t in) {{ {code}; }}
CT_TARGET({name}) {{
    int32_t key, in;
    ct_secret(&key, 4); ct_public(&in, 4);
    CT_RUN({name}_code(key, in));
}}
"""
        for name, code in cases.items()
    )


def assert_as_named(checked):
    assert checked.results, checked.output
    assert checked.verdicts() == {name: name.split("_")[0] for name in checked.verdicts()}


@pytest.fixture(scope="module")
def floats(tmp_path_factory):
    source = COMMON + targets(FLOATS | {"proved_integers": "sink = key"})
    flags = "-fno-math-errno", "-ffinite-math-only", "-lm"
    return check(tmp_path_factory.mktemp("floats"), source, "--", *flags, engine="prove")


def test_floating_point_carries_secrets_and_computes_constants(floats):
    assert_as_named(floats)


def test_division_and_square_root_have_witnesses(floats):
    for name, shown in (("dividend", "divides"), ("divisor", "divides"), ("root", "square root")):
        (finding,) = floats.findings(f"leak_{name}")
        assert finding["kind"] == "division"
        assert shown in finding["witness"]["runs"][0]["shows"]
    assert ctaudit(floats.folder, "replay", "result.json").returncode == 0


def test_the_scope_leaves_out_subnormals_where_floating_point_ran(floats):
    assert "subnormal" in floats.engine_check("proved_arithmetic")["scope"]
    assert "subnormal" not in floats.engine_check("proved_integers")["scope"]


def claims(cases):
    return "".join(
        f"""CT_TARGET({name}) {{
    {type_} x, y; ct_secret(&x, sizeof x); ct_public(&y, sizeof y);
    __auto_type left = {left}; __auto_type right = {right};
    ct_equal(&left, &right, sizeof left);
}}
"""
        for name, (type_, left, right) in cases.items()
    )


def test_equiv_knows_floating_point_exactly(tmp_path):
    helpers = """
APART float times(float a, float b) { return a * b; }
APART float plus(float a, float b) { return a + b; }
"""
    cases = {
        "proved_small_integers": ("uint8_t", "(int)times(x & 15, y & 15)", "(x & 15) * (y & 15)"),
        "differs_rounded": ("int32_t", "(int64_t)times(x >> 6, 1)", "(int64_t)(x >> 6)"),
        "differs_for_one_nan": ("float", "plus(x, -0.0f)", "x"),
    }
    assert_as_named(check(tmp_path, COMMON + helpers + claims(cases), engine="equiv"))


@pytest.mark.skipif(not {"sha_ni", "gfni"} <= FEATURES, reason="this CPU lacks SHA-NI or GFNI")
def test_cipher_and_hash_instructions_carry_secrets_and_have_exact_terms(tmp_path):
    helpers = """
#define V(x) _mm_set1_epi32(x)
APART uint8_t product(uint8_t a, uint8_t b) {
    uint8_t sum = 0;
    for (int i = 0; i < 8; i++, a = a << 1 ^ (a >> 7) * 0x1b) sum ^= -(b >> i & 1) & a;
    return sum;
}
"""
    uses = {
        "proved_hash": "sink = _mm_sha256rnds2_epu32(V(key), V(in), V(key))[0]",
        "leak_hash": "look_up(_mm_sha256rnds2_epu32(V(in), V(in), V(key))[0])",
        "proved_public_lane": "look_up(_mm_gf2p8mul_epi8(V(key << 8), V(in))[0])",
        "leak_product": "look_up(_mm_gf2p8mul_epi8(V(key), V(3))[0])",
    }
    box = "(uint8_t)_mm_gf2p8affineinv_epi64_epi8(V(x), _mm_set1_epi64x(0xf1e3c78f1f3e7cf8), {})[0]"
    last_round = "(uint8_t)_mm_aesenclast_si128(V(x), V(0))[0]"
    equalities = {
        "proved_product": ("uint8_t", "(uint8_t)_mm_gf2p8mul_epi8(V(x), V(y))[0]", "product(x, y)"),
        "proved_box": ("uint8_t", box.format(0x63), last_round),
        "differs_box": ("uint8_t", box.format(0x62), last_round),
    }
    source = COMMON + helpers + targets(uses) + claims(equalities)
    assert_as_named(check(tmp_path, source, "--", "-msha", "-mgfni", "-maes", engine="prove,equiv"))
