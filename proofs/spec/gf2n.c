#include "gf2n.h"

#include <string.h>

static uint64_t bit_of(const uint64_t *a, size_t i) {
    return a[i / 64] >> i % 64 & 1;
}

/* a = a * x, modulo x^(64 words). */
static void shift_up(uint64_t *a, size_t words) {
    uint64_t carry = 0;
    for (size_t i = 0; i < words; i++) {
        const uint64_t word = a[i];
        a[i] = word << 1 | carry;
        carry = word >> 63;
    }
}

static void add_if(uint64_t bit, uint64_t *sum, const uint64_t *a, size_t words) {
    for (size_t i = 0; i < words; i++) sum[i] ^= a[i] & (0 - bit);
}

void spec_gf2x_mul(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t words) {
    memset(r, 0, 2 * words * sizeof *r);
    for (size_t i = 64 * words; i-- > 0;) {
        shift_up(r, 2 * words);
        add_if(bit_of(b, i), r, a, words);
    }
}

/* The sum of a x^i mod f over the bits i of b. */
void spec_gf2n_mul(const spec_gf2n *field, uint64_t *r, const uint64_t *a, const uint64_t *b) {
    const size_t n = field->exponents[0], words = spec_gf2n_words(field);
    uint64_t f[SPEC_GF2N_WORDS + 1] = {1}, multiple[SPEC_GF2N_WORDS + 1] = {0};
    uint64_t sum[SPEC_GF2N_WORDS] = {0};
    for (const unsigned *e = field->exponents; *e; e++) f[*e / 64] |= (uint64_t)1 << *e % 64;
    memcpy(multiple, a, words * sizeof *a);
    multiple[n / 64] &= ((uint64_t)1 << n % 64) - 1;
    for (size_t i = 0; i < n; i++) {
        add_if(bit_of(b, i), sum, multiple, words);
        shift_up(multiple, n / 64 + 1);
        add_if(bit_of(multiple, n), multiple, f, n / 64 + 1);
    }
    memcpy(r, sum, words * sizeof *r);
}

/* a^(2^n - 2) = a^2 a^4 ... a^(2^(n-1)). */
void spec_gf2n_inv(const spec_gf2n *field, uint64_t *r, const uint64_t *a) {
    uint64_t power[SPEC_GF2N_WORDS] = {0}, product[SPEC_GF2N_WORDS] = {1};
    memcpy(power, a, spec_gf2n_words(field) * sizeof *a);
    for (unsigned i = 1; i < field->exponents[0]; i++) {
        spec_gf2n_mul(field, power, power, power);
        spec_gf2n_mul(field, product, product, power);
    }
    memcpy(r, product, spec_gf2n_words(field) * sizeof *r);
}
