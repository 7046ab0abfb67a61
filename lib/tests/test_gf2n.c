/* Each variant of GF(2)[x] and GF(2^n) against the specification, on arrays of the exact size. */
#include "gf2n_support.h"

/* Whole words, gaps of 1 under the leading term, and neighbours of specialised moduli. */
static const spec_gf2n others[] = {
    {{2, 1}},          {{7, 6}},         {{63, 62}},   {{64, 4, 3, 1}},        {{64, 63, 61, 60}},
    {{65, 18}},        {{103, 9}},       {{127, 126}}, {{128, 7, 2, 1}},       {{174, 161}},
    {{256, 10, 5, 2}}, {{512, 8, 5, 2}}, {{532, 531}}, {{576, 573, 572, 563}},
};

static void check_gf2x(test_rng *rng) {
    typedef int product(uint64_t *, const uint64_t *, const uint64_t *, size_t);
    typedef int square(uint64_t *, const uint64_t *, size_t);
    static const struct {
        const char *name;
        unsigned needs;
        product *mul;
        square *sqr;
    } variants[] = {
        {"gf2x_mul", 0, char2_gf2x_mul, char2_gf2x_sqr},
        {"gf2x_mul_masked", 0, char2_gf2x_mul_masked, char2_gf2x_sqr_spread},
        {"gf2x_mul_table_var", 0, char2_gf2x_mul_table_var, char2_gf2x_sqr_spread},
#if CHAR2_X86_64
        {"gf2x_mul_schoolbook", FAST, char2_gf2x_mul_schoolbook, char2_gf2x_sqr_clmul},
        {"gf2x_mul_karatsuba", FAST, char2_gf2x_mul_karatsuba, char2_gf2x_sqr_shuffle},
#endif
    };
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        if (!can_run(variants[v].needs, variants[v].name)) continue;
        for (size_t words = 0; words <= CHAR2_GF2X_MAX_WORDS + 1; words++) {
            const size_t size = words * sizeof(uint64_t);
            uint64_t *a = (uint64_t *)random_block(rng, size),
                     *b = (uint64_t *)random_block(rng, size);
            uint64_t *r = (uint64_t *)random_block(rng, 2 * size), expected[2 * MAX_WORDS];
            const int status = words >= 1 && words <= CHAR2_GF2X_MAX_WORDS ? 0 : -1;
            CHECK(variants[v].mul(r, a, b, words) == status, "variant %zu, %zu words", v, words);
            if (status == 0) spec_gf2x_mul(expected, a, b, words);
            CHECK(status || !memcmp(r, expected, 2 * size), "variant %zu, %zu words", v, words);
            CHECK(variants[v].sqr(r, a, words) == status, "variant %zu, %zu words", v, words);
            if (status == 0) spec_gf2x_mul(expected, a, a, words);
            CHECK(status || !memcmp(r, expected, 2 * size), "variant %zu, %zu words", v, words);
            free(a);
            free(b);
            free(r);
        }
    }
}

/* Zero, all ones, single bits and short polynomials take division steps to their extremes. */
static void shape(test_rng *rng, uint64_t *a, unsigned n, int kind) {
    const size_t words = (n + 63) / 64;
    const unsigned bit = kind == 2 ? 0 : kind == 3 ? n - 1 : random_u32(rng) % n;
    if (kind < 6) memset(a, kind == 1 ? 0xff : 0, words * sizeof *a);
    if (kind >= 2 && kind < 6) a[bit / 64] = (uint64_t)1 << bit % 64;
    if (kind == 5) a[0] ^= random_u32(rng);
}

static void check_variants(test_rng *rng, const spec_gf2n *modulus) {
    const char2_gf2n field = field_of(modulus);
    const unsigned n = modulus->exponents[0];
    CHECK(char2_gf2n_bits(&field) == n && char2_gf2n_words(&field) == (n + 63) / 64, "n = %u", n);
    for (const gf2n_variant *v = gf2n_variants; v < gf2n_variants + COUNT_OF(gf2n_variants); v++) {
        for (int kind = 0; kind < 8 && can_run(v->needs, v->name); kind++) {
            uint64_t *a = random_elements(rng, &field, 1), *b = random_elements(rng, &field, 1);
            uint64_t *r = random_elements(rng, &field, 1);
            shape(rng, a, n, kind);
            run_variant(v, &field, r, a, b);
            CHECK(is_right(modulus, v, r, a, b), "%s, n = %u, kind %d", v->name, n, kind);
            uint64_t *operand = v->mul && kind % 2 ? b : a;
            run_variant(v, &field, operand, a, b);
            CHECK(same_elements(&field, r, operand, 1), "%s in place, n = %u", v->name, n);
            free(a);
            free(b);
            free(r);
        }
    }
}

static void check_every_inverse(const spec_gf2n *modulus) {
    const char2_gf2n field = field_of(modulus);
    for (uint64_t a = 0, r, expected; a >> modulus->exponents[0] == 0; a++) {
        char2_gf2n_inv(&field, &r, &a);
        spec_gf2n_inv(modulus, &expected, &a);
        CHECK(r == expected, "a = %u", (unsigned)a);
    }
}

static void check_refusals(void) {
    static const struct {
        int status;
        unsigned count;
        unsigned exponents[7];
    } cases[] = {
        {CHAR2_GF2N_MALFORMED, 0, {0}},
        {CHAR2_GF2N_MALFORMED, 2, {1, 0}},
        {CHAR2_GF2N_MALFORMED, 4, {8, 4, 3, 0}},
        {CHAR2_GF2N_MALFORMED, 7, {8, 7, 6, 5, 2, 1, 0}},
        {CHAR2_GF2N_MALFORMED, 3, {0, 13, 174}},
        {CHAR2_GF2N_MALFORMED, 3, {174, 13, 1}},
        {CHAR2_GF2N_MALFORMED, 5, {174, 13, 0, 0, 0}},
        {CHAR2_GF2N_MALFORMED, 3, {577, 25, 0}},
        {CHAR2_GF2N_MALFORMED, 3, {UINT32_MAX, 1, 0}},
        {CHAR2_GF2N_REDUCIBLE, 3, {4, 2, 0}},
        {CHAR2_GF2N_REDUCIBLE, 3, {174, 14, 0}},
        {CHAR2_GF2N_REDUCIBLE, 3, {576, 13, 0}},
        /* (x^4 + x + 1)(x^4 + x^3 + x^2 + x + 1) divides x^256 + x: only the GCD can tell. */
        {CHAR2_GF2N_REDUCIBLE, 5, {8, 7, 6, 4, 0}},
    };
    const char2_gf2n before = field_of(&others[0]);
    char2_gf2n field = before;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(char2_gf2n_init(&field, cases[i].exponents, cases[i].count) == cases[i].status &&
                  memcmp(&field, &before, sizeof field) == 0,
              "case %zu", i);
    CHECK(char2_gf2n_init(&field, NULL, 3) == CHAR2_GF2N_MALFORMED, "no exponents");
    CHECK(char2_gf2n_init(NULL, others[0].exponents, 3) == CHAR2_GF2N_MALFORMED, "no field");
}

int main(void) {
    test_rng rng = {1};
    check_gf2x(&rng);
    for (size_t i = 0; i < COUNT_OF(specialised) + COUNT_OF(others); i++) {
        const spec_gf2n *modulus =
            i < COUNT_OF(specialised) ? &specialised[i] : &others[i - COUNT_OF(specialised)];
        check_variants(&rng, modulus);
        check_repetitions(&rng, modulus);
    }
    check_every_inverse(&others[0]);
    check_every_inverse(&(spec_gf2n){{11, 2}});
    check_refusals();
    return 0;
}
