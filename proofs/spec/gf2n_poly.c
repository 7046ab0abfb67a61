#include "gf2n.h"

#include <string.h>

typedef uint64_t element[SPEC_GF2N_WORDS];

static const element one = {1};

static void add_product(const spec_gf2n *field, uint64_t *sum, const uint64_t *a,
                        const uint64_t *b) {
    element product;
    spec_gf2n_mul(field, product, a, b);
    for (size_t i = 0; i < spec_gf2n_words(field); i++) sum[i] ^= product[i];
}

/* p = p mod (X^degree + f), by long division. */
static void divide(const spec_gf2n *field, uint64_t *p, size_t length, const uint64_t *f,
                   size_t degree) {
    const size_t words = spec_gf2n_words(field);
    for (size_t top = length; top-- > degree;) {
        for (size_t i = 0; i < degree; i++)
            add_product(field, p + (top - degree + i) * words, f + i * words, p + top * words);
        memset(p + top * words, 0, words * sizeof *p);
    }
}

void spec_poly_square(const spec_gf2n *field, uint64_t *h, const uint64_t *f, size_t degree) {
    const size_t words = spec_gf2n_words(field);
    uint64_t square[SPEC_POLY_LENGTH * SPEC_GF2N_WORDS] = {0};
    for (size_t i = 0; i < degree; i++)
        spec_gf2n_mul(field, square + 2 * i * words, h + i * words, h + i * words);
    divide(field, square, 2 * degree - 1, f, degree);
    memcpy(h, square, degree * words * sizeof *h);
}

void spec_poly_frobenius(const spec_gf2n *field, uint64_t *r, const uint64_t *f, size_t degree) {
    const size_t words = spec_gf2n_words(field);
    uint64_t x[SPEC_POLY_LENGTH * SPEC_GF2N_WORDS] = {0};
    x[words] = 1;
    divide(field, x, 2, f, degree);
    for (unsigned i = 0; i < field->exponents[0]; i++) spec_poly_square(field, x, f, degree);
    memcpy(r, x, degree * words * sizeof *r);
}

static int is_zero(const uint64_t *a, size_t words) {
    uint64_t any = 0;
    for (size_t i = 0; i < words; i++) any |= a[i];
    return any == 0;
}

size_t spec_poly_gcd(const spec_gf2n *field, uint64_t *gcd, const uint64_t *f, const uint64_t *b,
                     size_t degree) {
    const size_t words = spec_gf2n_words(field), size = (degree + 1) * words * sizeof *gcd;
    uint64_t rest[SPEC_POLY_LENGTH * SPEC_GF2N_WORDS] = {0};
    memset(gcd, 0, size);
    gcd[degree * words] = 1;
    for (size_t i = 0; i < degree; i++) {
        add_product(field, gcd + i * words, f + i * words, one);
        add_product(field, rest + i * words, b + i * words, one);
    }
    for (size_t top = degree; top-- > 0;) {
        if (is_zero(rest + top * words, words)) continue;
        uint64_t divisor[SPEC_POLY_LENGTH * SPEC_GF2N_WORDS] = {0};
        element scale;
        spec_gf2n_inv(field, scale, rest + top * words);
        for (size_t i = 0; i <= top; i++)
            add_product(field, divisor + i * words, rest + i * words, scale);
        memcpy(rest, gcd, size);
        divide(field, rest, degree + 1, divisor, top);
        memcpy(gcd, divisor, size);
        degree = top;
    }
    return degree;
}

static int is_root(const spec_gf2n *field, uint64_t z, const uint64_t *p, size_t length) {
    uint64_t value = 0;
    while (length-- > 0) {
        spec_gf2n_mul(field, &value, &value, &z);
        add_product(field, &value, p + length, one);
    }
    return value == 0;
}

size_t spec_poly_roots(const spec_gf2n *field, uint64_t *roots, const uint64_t *p, size_t length) {
    size_t count = 0;
    for (uint64_t z = 0; z >> field->exponents[0] == 0; z++)
        if (is_root(field, z, p, length)) roots[count++] = z;
    return count;
}

static uint64_t trace(const spec_gf2n *field, uint64_t a) {
    uint64_t sum = 0;
    for (unsigned i = 0; i < field->exponents[0]; i++) {
        sum ^= a;
        spec_gf2n_mul(field, &a, &a, &a);
    }
    return sum;
}

int spec_poly_choose_root(const spec_gf2n *field, uint64_t *root, const uint64_t *p, size_t length,
                          const uint64_t *splitters, size_t count) {
    uint64_t first = UINT64_MAX;
    int found = 0;
    *root = 0;
    if (is_root(field, 0, p, length)) return 1;
    for (uint64_t z = 1; z >> field->exponents[0] == 0; z++) {
        uint64_t place = 0, product = 0;
        for (size_t i = 0; i < count; i++) {
            spec_gf2n_mul(field, &product, splitters + i, &z);
            place = 2 * place + trace(field, product);
        }
        if (!is_root(field, z, p, length) || place > first) continue;
        found = place < first;
        *root = found ? z : 0;
        first = place;
    }
    return found;
}
