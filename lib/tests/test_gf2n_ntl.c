/* Irreducibility, products, inverses and root sets agree with NTL's, in a field of every size. */
#include "gf2n_support.h"
#include "ntl_peer.h"

enum { SAMPLES = 4 };

static void check_arithmetic(test_rng *rng, const spec_gf2n *modulus) {
    const char2_gf2n field = field_of(modulus);
    const size_t words = char2_gf2n_words(&field);
    uint64_t *a = random_elements(rng, &field, SAMPLES), *b = random_elements(rng, &field, SAMPLES);
    uint64_t theirs[3][SAMPLES * MAX_WORDS], ours[MAX_WORDS];
    void (*const operations[])(const void *) = {ntl_mul, ntl_sqr, ntl_inv};
    memset(a, 0xff, words * sizeof *a);
    memset(b, 0xff, words * sizeof *b);
    ntl_use_field(modulus->exponents, term_count(modulus));
    ntl_load(a, b, SAMPLES);
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        operations[i](NULL);
        ntl_fetch(theirs[i]);
    }
    for (size_t at = 0; at < SAMPLES * words; at += words) {
        char2_gf2n_mul(&field, ours, a + at, b + at);
        CHECK(same_elements(&field, ours, theirs[0] + at, 1), "n = %u", modulus->exponents[0]);
        char2_gf2n_sqr(&field, ours, a + at);
        CHECK(same_elements(&field, ours, theirs[1] + at, 1), "n = %u", modulus->exponents[0]);
        char2_gf2n_inv(&field, ours, a + at);
        CHECK(same_elements(&field, ours, theirs[2] + at, 1), "n = %u", modulus->exponents[0]);
    }
    free(a);
    free(b);
}

static int agrees_on_irreducibility(const spec_gf2n *modulus) {
    char2_gf2n field;
    const unsigned *e = modulus->exponents;
    const int is_irreducible = ntl_is_irreducible(e, term_count(modulus));
    CHECK(char2_gf2n_init(&field, e, term_count(modulus)) ==
              (is_irreducible ? 0 : CHAR2_GF2N_REDUCIBLE),
          "exponents %u, %u, %u, %u", e[0], e[1], e[2], e[3]);
    return is_irreducible;
}

static void check_small_moduli(test_rng *rng, unsigned largest) {
    for (unsigned n = 2; n <= largest; n++)
        for (unsigned a = 1; a < n; a++)
            for (unsigned b = 0; b < a; b++)
                for (unsigned c = b > 0; c < b || c == 0; c++) {
                    const spec_gf2n modulus = {{n, a, b, c}};
                    if (agrees_on_irreducibility(&modulus)) check_arithmetic(rng, &modulus);
                }
}

/* The middle terms fall anywhere, so the reduction's pieces have many widths. */
static spec_gf2n random_modulus(test_rng *rng, unsigned n) {
    for (;;) {
        const unsigned a = 3 + random_u32(rng) % (n - 3), b = 2 + random_u32(rng) % (a - 2);
        const spec_gf2n pentanomial = {{n, a, b, 1 + random_u32(rng) % (b - 1)}};
        const spec_gf2n trinomial = {{n, a}};
        const spec_gf2n *modulus = random_u32(rng) % 2 ? &trinomial : &pentanomial;
        if (ntl_is_irreducible(modulus->exponents, term_count(modulus))) return *modulus;
    }
}

static void check_sizes(test_rng *rng, unsigned step) {
    for (unsigned n = 17; n <= CHAR2_GF2N_MAX_BITS; n += step) {
        const spec_gf2n modulus = random_modulus(rng, n), neighbour = {{n, n / 3}};
        agrees_on_irreducibility(&neighbour);
        check_arithmetic(rng, &modulus);
    }
    /* Set-up takes the listed moduli on trust, so they are tested here. */
    for (size_t i = 0; i < COUNT_OF(specialised); i++) {
        CHECK(agrees_on_irreducibility(&specialised[i]), "n = %u", specialised[i].exponents[0]);
        check_arithmetic(rng, &specialised[i]);
    }
}

/* Returns the number of roots. */
static size_t check_roots(test_rng *rng, const spec_gf2n *modulus, size_t degree, unsigned s) {
    const char2_gf2n field = field_of(modulus);
    const size_t words = char2_gf2n_words(&field);
    unsigned exponents[CHAR2_GF2N_MAX_HFE_TERMS];
    const size_t terms = char2_gf2n_hfe_exponents(exponents, degree, s);
    uint64_t *coefficients = random_elements(rng, &field, terms), root[MAX_WORDS];
    uint64_t *ours = random_elements(rng, &field, degree),
             *theirs = random_elements(rng, &field, degree);
    uint64_t *splitters = random_elements(rng, &field, 16);
    const char2_gf2n_sparse f = {degree, terms, exponents, coefficients};
    size_t count = 0, matches = 0;
    int found = -1;
    ntl_use_field(modulus->exponents, term_count(modulus));
    ntl_load_polynomial(&f);
    ntl_roots(NULL);
    CHECK(char2_gf2n_poly_roots_var(&field, ours, &count, &f) == 0 && count == ntl_fetch(theirs) &&
              same_set(&field, ours, theirs, count),
          "n = %u, degree %zu, s = %u", modulus->exponents[0], degree, s);
    CHECK(char2_gf2n_poly_root(&field, root, &found, &f, 5, splitters, 16) == 0, "no memory");
    for (size_t i = 0; i < count; i++)
        matches += same_elements(&field, root, theirs + i * words, 1);
    CHECK(found == (count >= 1 && count <= 5) && matches == (size_t)found, "n = %u, degree %zu",
          modulus->exponents[0], degree);
    free(coefficients);
    free(ours);
    free(theirs);
    free(splitters);
    return count;
}

int main(void) {
    test_rng rng = {7};
    check_small_moduli(&rng, effort() == BRIEF ? 10 : 16);
    check_sizes(&rng, effort() >= FULL ? 1 : effort() == LIGHT ? 7 : 43);

    /* Without PCLMULQDQ, and under sanitizers, the wide fields would take minutes. */
    const unsigned widest = char2_cpu_has(FAST) ? MAX_WORDS : 2, tries = widest / 2;
    size_t several = 0;
    for (unsigned words = 1; words <= widest; words++) {
        const spec_gf2n modulus = random_modulus(&rng, 64 * words - random_u32(&rng) % 24);
        for (unsigned i = 0; i < tries; i++) {
            several += check_roots(&rng, &modulus, 9, 0) > 1;
            several += check_roots(&rng, &modulus, 10, i) > 1;
        }
    }
    for (unsigned s = 0; s < 7; s++) {
        several += check_roots(&rng, &(spec_gf2n){{41, 3}}, 33, s) > 1;
        several += check_roots(&rng, &(spec_gf2n){{41, 3}}, 34, s) > 1;
    }
    for (int i = 0; i < 40; i++) several += check_roots(&rng, &(spec_gf2n){{41, 3}}, 9, 0) > 1;
    if (char2_cpu_has(FAST)) check_roots(&rng, specialised_modulus(174), 130, 3);
    CHECK(several >= 3, "only %zu polynomials had several roots", several);
    return 0;
}
