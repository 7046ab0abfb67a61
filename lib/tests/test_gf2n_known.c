/* Every variant against the known answers. */
#include "gf2n_support.h"

typedef struct {
    spec_gf2n modulus;
    const char *a, *b, *product, *square, *inverse;
} known_row;

typedef struct {
    unsigned exponent;
    const char *coefficient;
} known_term;

typedef struct {
    spec_gf2n modulus;
    const known_term *terms; /* The last is the leading 1. */
    size_t count;
    const char *roots[8];
} known_polynomial;

#include "gf2n_vectors.inc"

typedef struct {
    uint64_t words[MAX_WORDS];
} element;

static element parse(const char *hex) {
    element e = {{0}};
    uint8_t bytes[sizeof e];
    const size_t size = strlen(hex) / 2;
    from_hex(bytes, size, hex);
    for (size_t i = 0; i < size; i++) e.words[i / 8] |= (uint64_t)bytes[size - 1 - i] << i % 8 * 8;
    return e;
}

static void check_row(const known_row *row) {
    const char2_gf2n field = field_of(&row->modulus);
    const element a = parse(row->a), b = parse(row->b), product = parse(row->product);
    element r;
    spec_gf2n_mul(&row->modulus, r.words, a.words, b.words);
    CHECK(same_elements(&field, r.words, product.words, 1), "the specification, a = %s", row->a);
    for (const gf2n_variant *v = gf2n_variants; v < gf2n_variants + COUNT_OF(gf2n_variants); v++) {
        if (!can_run(v->needs, v->name)) continue;
        const element expected = v->mul ? product : parse(v->sqr ? row->square : row->inverse);
        run_variant(v, &field, r.words, a.words, b.words);
        CHECK(same_elements(&field, r.words, expected.words, 1), "%s, a = %s", v->name, row->a);
    }
}

static void check_polynomial(const known_polynomial *known) {
    const char2_gf2n field = field_of(&known->modulus);
    const size_t words = char2_gf2n_words(&field), degree = known->terms[known->count - 1].exponent;
    unsigned exponents[CHAR2_GF2N_MAX_HFE_TERMS];
    uint64_t coefficients[CHAR2_GF2N_MAX_HFE_TERMS * MAX_WORDS];
    const char2_gf2n_sparse f = {degree, char2_gf2n_hfe_exponents(exponents, degree, 0), exponents,
                                 coefficients};
    CHECK(f.count == known->count - 1, "%zu terms below X^%zu", f.count, degree);
    for (size_t i = 0; i < f.count; i++) {
        const element coefficient = parse(known->terms[i].coefficient);
        CHECK(exponents[i] == known->terms[i].exponent, "term %zu", i);
        memcpy(coefficients + i * words, coefficient.words, words * sizeof *coefficients);
    }
    /* Without PCLMULQDQ, and under sanitizers, the highest degree would take a minute. */
    if (degree > 129 && !char2_cpu_has(FAST)) return;

    uint64_t *roots = random_elements(&(test_rng){1}, &field, degree);
    size_t count = 0;
    CHECK(char2_gf2n_poly_roots_var(&field, roots, &count, &f) == 0, "no memory");
    CHECK(count < COUNT_OF(known->roots) && !known->roots[count], "%zu roots are too few", count);
    for (size_t i = 0; i < count; i++) {
        CHECK(known->roots[i], "%zu roots are too many", count);
        const element expected = parse(known->roots[i]);
        CHECK(same_elements(&field, roots + i * words, expected.words, 1), "root %zu", i);
    }
    free(roots);
}

int main(void) {
    for (size_t i = 0; i < COUNT_OF(known_rows); i++) check_row(&known_rows[i]);
    for (size_t i = 0; i < COUNT_OF(known_polynomials); i++)
        check_polynomial(&known_polynomials[i]);
    return 0;
}
