"""Equal terms are not enough for `equiv`: crashes, skipped claims and unwritten memory count."""

import pytest
from support import check

SUPPORT = """
#include <immintrin.h>
#include <sys/mman.h>
#include <valgrind/memcheck.h>
#define APART __attribute__((noipa)) static
#define RARE 0x0123456789abcdef
#define SAME(a, b) do { uint64_t l = (a), r = (b); ct_equal(&l, &r, 8); } while (0)
#define PAGES uint8_t *volatile p = mmap(0, 8192, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

APART uint64_t identity(uint64_t a) { return a; }
APART uint64_t on_stack(uint64_t a, int reads) {
    volatile uint64_t t[4096];
    return reads ? a ^ t[0] : a;
}
APART uint64_t on_heap(uint64_t a) { return a ^ ((volatile uint64_t *)malloc(800))[50]; }
APART uint64_t rarely(uint64_t a, const uint64_t *p) { return a == RARE ? *p : 0; }
APART uint64_t remembers(uint64_t a) { static uint64_t sum; return sum ^= a; }
APART uint64_t divide(uint64_t a, uint64_t b) { return a / b; }
APART int64_t divide_signed(int64_t a, int64_t b) { return a / b; }
APART void clear(uint8_t *p) { *(volatile __m128i *)p = _mm_setzero_si128(); }
APART uint64_t poisons(uint64_t a) { VALGRIND_MAKE_MEM_UNDEFINED(&a, 8); return a + 1; }
static const uint64_t fixed[4] = {1, 2, 3, 4};

APART uint64_t divides_too(uint64_t a) { divide(1, a ^ RARE); return a; }
CT_STAND_IN(identity, divides_too, 1, 8)
APART uint64_t litters(uint64_t a) { volatile uint64_t t[4096]; t[0] = a == RARE; return a; }
CT_STAND_IN(identity, litters, 1, 8)
APART void wipes(void) { volatile uint64_t t[4096]; t[0] = 0; }
APART uint64_t caller(uint64_t a) { return a == RARE ? (uintptr_t)__builtin_return_address(0) : 0; }
CT_STAND_IN(caller, caller, 1, 8)

static struct { uint64_t out; _Alignas(16) char stack[65536]; } own;
APART void put(uint64_t a) { own.out = a; }
CT_STAND_IN(put, put, 1, 0)
APART void coroutine(uint64_t a) { put(a == RARE); __asm__ volatile(""); }
APART void on_own_stack(uint64_t a) {
    __asm__ volatile("mov %%rsp, %%rbx; mov %1, %%rsp; call *%2; mov %%rbx, %%rsp"
                     : "+D"(a) : "r"(own.stack + sizeof own.stack), "r"(coroutine)
                     : "rbx", "rax", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "memory");
}
"""

FAULT, SKIP, UNWRITTEN = "may fault", "may reach no ct_equal", "uninitialised memory"
UNKNOWN = {
    "rarely_reads_the_stack": (UNWRITTEN, "SAME(on_stack(x, y == RARE), x)"),
    "reads_the_heap": (UNWRITTEN, "SAME(on_heap(x), x)"),
    "unwritten_output": (UNWRITTEN, "uint64_t o[600], w[2] = {x}; o[0] = x; ct_equal(o, w, 16)"),
    "fourth_call": ("hidden state", "static int n; SAME(x + (++n == 4), x)"),
    "rarely_own_frame": (UNWRITTEN, "uint64_t o[600]; if (y != RARE) o[9] = 0; SAME(x + o[9], x)"),
    "rarely_new_block": (UNWRITTEN, "uint64_t *p = malloc(80); SAME(rarely(y, p + 5), 0)"),
    "rarely_aligned_block": (
        UNWRITTEN,
        "uint64_t *p = aligned_alloc(64, 128); SAME(rarely(y, p), 0)",
    ),
    "rarely_grown_block": (
        UNWRITTEN,
        "uint64_t *p = realloc(calloc(8, 1), 800); SAME(rarely(y, p + 50), 0)",
    ),
    "two_new_blocks": (
        UNWRITTEN,
        "uint64_t *p = malloc(800), *q = malloc(800); SAME(rarely(y, p + 5), rarely(y, q + 5))",
    ),
    "classified_apart": (
        "ct_classify",
        "uint64_t k = 7, c = identity(k * 3); ct_classify(&k, 8); ct_classify(&c, 8);"
        "SAME(x + c, x + k * 3)",
    ),
    "zero_divisor": (FAULT, "divide(x, y ^ RARE); SAME(x, x)"),
    "large_quotient": (FAULT, "divide_signed(x ^ RARE, (y ^ RARE) | 1); SAME(x, x)"),
    "fault_in_a_specification": (FAULT, "SAME(divides_too(x), x)"),
    "misaligned": (FAULT, "_Alignas(16) uint8_t b[32]; clear(b + (x == RARE)); SAME(x, x)"),
    "writes_a_constant": (FAULT, "if (x == RARE) *(volatile uint64_t *)fixed = 9; SAME(x, x)"),
    "guard": (FAULT, "PAGES; mprotect(p + 4096, 4096, 0); p[4095 + (x == RARE)] = 1; SAME(x, x)"),
    "unmapped": (FAULT, "PAGES; munmap(p, 8192); if (x == RARE) y = p[0]; SAME(x, x)"),
    "returns_early": (SKIP, "if (x == RARE) return; SAME(x + (x == RARE), x)"),
    "rarely_empty": (SKIP, "if (y == RARE) ct_equal(&x, &y, 0); else SAME(x, x)"),
    "only_on_valgrind": ("did not confirm", "SAME(RUNNING_ON_VALGRIND ? x : x + 1, x)"),
}
DIFFERS = {
    "second_call": "SAME(remembers(x), x)",
    "rare_first_call": "static uint64_t last; SAME(x + (last == RARE), x); last = y",
    "classified_and_wrong": "uint64_t k = 7; ct_classify(&k, 8); SAME(x + k + (y == RARE), x + 7)",
    "stale_stack": "wipes(); litters(x); SAME(on_stack(x, 1), x)",
    "return_address": "uint64_t a = caller(x), b = caller(x); SAME(x + a, x + b)",
    "own_stack": "own.out = 0; on_own_stack(x); SAME(x + own.out, x)",
    "printf_stores": 'int n = 0; if (x == RARE) printf("a%n", &n); SAME(x + n, x)',
}
PROVED = {
    "cleared_block": "uint64_t *p = calloc(80, 1); SAME(x + rarely(y, p + 5), x); free(p)",
    "any_classified": "uint64_t k = 7; ct_classify(&k, 8); SAME(identity(k) + x, x + k)",
    "safe_division": "SAME(divide(x, 1) + (divide(x, y | 1) & 0), x)",
    "aligned": "_Alignas(16) uint8_t b[32]; clear(b + 16 * (x & 1)); SAME(x, x)",
    "unguarded_again": "PAGES; mprotect(p, 4096, 0); mprotect(p, 4096, 3); p[x & 7]++; SAME(x, x)",
    "beside_a_guard": "PAGES; mprotect(p + 4096, 4096, 0); p[4094 + (x & 1)] = 1; SAME(x, x)",
    "either_claim": "if (x < RARE) SAME(x, x); else SAME(y, y)",
    "classified_result": "uint64_t k = x * 3; ct_classify(&k, 8); SAME(k, x * 3)",
    "library_poisons": "SAME(poisons(x), x + 1)",
}
SEVERAL = {
    "two_differ": "SAME(x + (y == RARE), x);\nSAME(x + (y == RARE + 1), x);\nSAME(x, x)",
    "then_unmodelled": "SAME(x + (y == RARE), x);\nSAME((uint64_t)(x * 1.5L), x)",
}


def target(name, body):
    return f"CT_TARGET({name}) {{ uint64_t x, y; ct_public(&x, 8); ct_public(&y, 8); {body}; }}\n"


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    bodies = {name: body for name, (_, body) in UNKNOWN.items()} | DIFFERS | PROVED | SEVERAL
    source = SUPPORT + "".join(map(target, bodies, bodies.values()))
    return check(tmp_path_factory.mktemp("strict"), source, "-j1", engine="equiv")


@pytest.mark.parametrize("name", UNKNOWN)
def test_it_is_not_proved(checked, name):
    result = checked.result(name)
    assert result["verdict"] == "unknown"
    assert UNKNOWN[name][0] in result["reason"]


@pytest.mark.parametrize("name", DIFFERS)
def test_neither_a_stand_in_nor_state_hides_a_difference(checked, name):
    assert checked.result(name)["verdict"] == "differs"


@pytest.mark.parametrize("name", PROVED)
def test_its_harmless_twin_is_proved(checked, name):
    assert checked.result(name)["verdict"] == "proved"


def test_a_block_from_before_the_first_input_holds_anything(tmp_path):
    source = SUPPORT
    for name, block in {
        "small": "malloc(48)",
        "large": "malloc(1 << 20)",
        "zeros": "calloc(48, 1)",
    }.items():
        source += f"""CT_TARGET({name}) {{
            uint64_t y, *p = {block}; ct_public(&y, 8);
            SAME(y + rarely(y, p + 4), y); free(p); }}"""
    verdicts = check(tmp_path, source, engine="equiv").verdicts()
    assert verdicts == {"small": "unknown", "large": "unknown", "zeros": "proved"}


def test_a_difference_says_whether_more_may_lie_behind_it(checked):
    assert len({finding["line"] for finding in checked.findings("two_differ")}) == 2
    assert not checked.engine_check("two_differ").get("incomplete")
    assert checked.result("then_unmodelled")["verdict"] == "differs"
    assert "not modelled" in checked.engine_check("then_unmodelled")["incomplete"]


def test_a_spent_solver_costs_only_its_own_target(tmp_path):
    hard = """uint64_t h = x; for (int i = 0; i < 6; i++) h = (h * RARE ^ h >> 29) + x;
        for (int i = 0; i < 30; i++) divide(x, h + i * 77 + 1); SAME(x, x)"""
    source = SUPPORT + target("hard", hard) + target("easy", "SAME(x, x)")
    checked = check(tmp_path, source, "--budget", "0.005", engine="equiv")
    assert checked.verdicts() == {"hard": "unknown", "easy": "proved"}
