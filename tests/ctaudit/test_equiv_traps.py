"""Claims that fail on one input in 2^64, each hidden where a careless prover would lose it."""

import pytest
from support import check

SUPPORT = """
#include <immintrin.h>
#include <setjmp.h>
#define APART __attribute__((noipa)) static
#define RARE 0x0123456789abcdef
#define SAME(a, b) do { uint64_t l = (a), r = (b); ct_equal(&l, &r, 8); } while (0)
#define SPEC(name, ...) APART uint64_t name(uint64_t a) { __VA_ARGS__; } \\
    CT_STAND_IN(identity, name, 1, 8)

static uint64_t global, table[4];
static __thread uint64_t own;
static jmp_buf back;
APART uint64_t identity(uint64_t a) { return a; }
APART void jump(uint64_t a) { if (a == RARE) _longjmp(back, 1); }

SPEC(writes, if (a == RARE) global = 1; return a)
SPEC(claims, SAME(a == RARE, 0); return a)
SPEC(aborts, if (a == RARE) abort(); return a)
SPEC(rarely_more, return a + (a == RARE))
SPEC(looks_up, return a + table[a & 3])
SPEC(reads_own, return a + own)
SPEC(inner, return a + global)
SPEC(outer, return identity(inner(a)))

APART uint64_t seven(uint64_t a, int b, int c, int d, int e, int f, uint64_t g) {
    return a + (g == RARE);
}
CT_STAND_IN(identity, seven, 6, 8)
APART uint64_t egg(uint64_t a) { return a + (a == RARE); }
APART uint64_t hen(uint64_t a) { return a; }
CT_STAND_IN(egg, hen, 1, 8)
CT_STAND_IN(hen, egg, 1, 8)
APART void copy(void *to, const void *from, size_t size) { memcpy(to, from, size); }
APART void copy_eight(void *to, const void *from) { memcpy(to, from, 8); }
CT_STAND_IN(copy_eight, copy, 3, 0)

APART uint64_t two(uint64_t a, uint64_t b) { return a + (b == RARE); }
CT_STAND_IN(two, two, 1, 8)
APART uint64_t high_half(uint64_t a) { return a ^ (uint64_t)(a == RARE) << 40; }
CT_STAND_IN(identity, high_half, 1, 4)
APART __uint128_t wide(uint64_t a) { return (__uint128_t)(a == RARE) << 64 | a; }
CT_STAND_IN(identity, wide, 1, 8)
APART __m128i vector(__m128i a) { return _mm_cmpeq_epi32(a, _mm_set1_epi64x(RARE)); }
CT_STAND_IN(identity, vector, 0, 0)
"""

DIFFERS = {
    "long_jump": "volatile uint64_t z = x; if (_setjmp(back)) z++; else jump(x); SAME(z, x)",
    "two_draws": "uint64_t a, b; ct_random(&a, 8); ct_random(&b, 8); SAME(x + (a - b == RARE), x)",
    "input_on_one_path": """uint64_t a = 0, b; if (x == RARE) ct_secret(&a, 8);
        ct_secret(&b, 8); SAME(x + (a == RARE && b == 77), x)""",
    "inputs_of_two_sizes": """uint64_t a = 0; if (x == RARE) ct_secret(&a, 4);
        else ct_public(&a, 8); SAME(x + (x == RARE && a == 0x89abcdef), x)""",
    "class_and_input": "SAME(x + (ct_class() && y == RARE), x)",
    "overlapping_stores": """uint8_t t[24] = {0}; uint64_t z; memcpy(t + (y & 15), &x, 8);
        t[y >> 8 & 15] ^= y == 0x0123456789ab0c0a; memcpy(&z, t + (y & 15), 8); SAME(z, x)""",
    "moving_stack": "volatile uint64_t v[1 + (y & 3) * 4]; v[0] = x + (y == RARE); SAME(v[0], x)",
    "last_odd_byte": """uint8_t a[11], b[11]; ct_secret(a, 11); memcpy(b, a, 11);
        b[10] ^= (x == RARE) << 7; ct_equal(a, b, 11)""",
    "side_effect": "writes(x); SAME(x + global, x)",
    "claim_in_a_specification": "SAME(claims(x), x)",
    "circular_stand_ins": "SAME(egg(x), hen(x))",
    # In the rest, a lemma holds at the first call only.
    "path_condition": "if (x != RARE) rarely_more(x); SAME(rarely_more(x), x)",
    "changed_table": "looks_up(x); table[3] = y == RARE; SAME(looks_up(x), x)",
    "thread_local": "reads_own(x); own = y == RARE; SAME(reads_own(x), x)",
    "nested_premise": "outer(x); global = y == RARE; SAME(outer(x), x)",
    "stack_argument": "seven(x, 0, 0, 0, 0, 0, 0); SAME(seven(x, 0, 0, 0, 0, 0, y), x)",
    "longer_copy": """uint64_t from[2] = {x, y == RARE}, to[2] = {0};
        copy(to, from, 8); copy(to, from, 16); SAME(to[0] + to[1], x)""",
}

NEVER_ENDS_WELL = {
    "exits": "if (x == RARE) exit(0); SAME(x, x)",
    "skips": 'ct_needs(x != RARE, "luck"); SAME(x, x)',
    "calls_null": "void (*volatile f)(void) = 0; if (x == RARE) f(); SAME(x, x)",
    "specification_aborts": "SAME(aborts(x), x)",
}

NOT_PROVED = {
    "rare_length": "uint64_t a[2] = {x, 1}, b[2] = {x, 2}; ct_equal(a, b, 8 + 8 * (y == RARE))",
    "rare_pointer": "uint64_t z = x; ct_equal(&x, y == RARE ? &y : &z, 8)",
    "undeclared_argument": "SAME(two(x, y), two(x, 0))",
    "undeclared_half": "SAME(high_half(x), x)",
    "undeclared_register": "SAME(x + (wide(x) >> 64), x)",
    "undeclared_vector": "SAME(x + (_mm_cvtsi128_si64(vector(_mm_set1_epi64x(x))) == -1), x)",
}

# The same functions without the rare input, so that the traps cannot pass for another reason.
PROVED = {"table_unchanged": "SAME(looks_up(x), x)", "nested_unchanged": "SAME(outer(x), x)"}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    targets = [
        f"CT_TARGET({name}) {{ uint64_t x, y; ct_secret(&x, 8); ct_public(&y, 8); {body}; }}\n"
        for name, body in (DIFFERS | NEVER_ENDS_WELL | NOT_PROVED | PROVED).items()
    ]
    folder = tmp_path_factory.mktemp("traps")
    return check(folder, SUPPORT + "".join(targets), "-j1", engine="equiv")


@pytest.mark.parametrize("name", DIFFERS)
def test_the_rare_input_is_found(checked, name):
    assert checked.result(name)["verdict"] == "differs"


@pytest.mark.parametrize("name", NEVER_ENDS_WELL)
def test_an_input_that_never_reaches_the_end_prevents_a_proof(checked, name):
    assert checked.result(name)["verdict"] == "unknown"
    assert "a fault" not in checked.engine_check(name)["reason"]


@pytest.mark.parametrize("name", NOT_PROVED)
def test_what_cannot_be_followed_is_not_proved(checked, name):
    assert checked.result(name)["verdict"] in ("differs", "unknown")
    assert "a fault" not in (checked.engine_check(name).get("reason") or "")


@pytest.mark.parametrize("name", PROVED)
def test_the_lemmas_are_used_where_they_hold(checked, name):
    assert checked.result(name)["verdict"] == "proved"
    assert checked.engine_check(name)["measurements"]["rests_on"]
