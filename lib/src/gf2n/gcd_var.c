/* Euclid's algorithm. */
#include "poly.h"

static size_t trimmed(const uint64_t *p, size_t length, size_t words) {
    for (; length > 0; length--)
        if (nonzero_mask(p + (length - 1) * words, words)) break; /* LEAK: branch */
    return length;
}

/* Cancels a's top coefficients with multiples of b, two at a time, as a quotient mostly has two. */
static size_t reduce_by(const char2_gf2n *field, uint64_t *a, size_t a_length, const uint64_t *b,
                        size_t b_length) {
    const size_t words = words_of(field);
    uint64_t inverse[MAX_WORDS], digits[2 * MAX_WORDS], sum[MAX_WORDS];
    uint64_t *const high = digits, *const low = digits + words;
    char2_gf2n_inv(field, inverse, b + (b_length - 1) * words);
    for (; a_length > b_length; a_length -= 2) {
        uint64_t *const base = a + (a_length - b_length - 1) * words;
        uint64_t *const second = a + (a_length - 2) * words;
        char2_gf2n_mul(field, high, second + words, inverse);
        add_product(field, second, high, b + (b_length - 2) * words);
        char2_gf2n_mul(field, low, second, inverse);
        add_product(field, base, low, b);
        for (size_t i = 1; i + 1 < b_length; i++) {
            char2_gf2n_dot(field, sum, digits, b + (i - 1) * words, 2);
            add_words(base + i * words, sum, words);
        }
    }
    if (a_length == b_length) {
        char2_gf2n_mul(field, low, a + --a_length * words, inverse);
        for (size_t i = 0; i < a_length; i++) add_product(field, a + i * words, low, b + i * words);
    }
    char2_wipe(inverse, sizeof inverse);
    char2_wipe(digits, sizeof digits);
    char2_wipe(sum, sizeof sum);
    return trimmed(a, a_length, words);
}

size_t char2_gf2n_euclid_var(const char2_gf2n *field, uint64_t *a, size_t a_length, uint64_t *b,
                             size_t b_length) {
    const size_t words = words_of(field);
    uint64_t *const gcd = a;
    a_length = trimmed(a, a_length, words);
    b_length = trimmed(b, b_length, words);
    while (b_length > 0) {
        const size_t rest_length = b_length == 1 ? 0 : reduce_by(field, a, a_length, b, b_length);
        uint64_t *const rest = a;
        a = b, a_length = b_length;
        b = rest, b_length = rest_length;
    }
    uint64_t *const leading = a + (a_length - 1) * words;
    char2_gf2n_inv(field, leading, leading);
    for (size_t i = 0; i + 1 < a_length; i++)
        char2_gf2n_mul(field, gcd + i * words, a + i * words, leading);
    memset(gcd + (a_length - 1) * words, 0, words * sizeof *gcd);
    gcd[(a_length - 1) * words] = 1;
    return a_length;
}

int char2_gf2n_poly_gcd_var(const char2_gf2n *field, uint64_t *gcd, size_t *gcd_degree,
                            const uint64_t *a, const uint64_t *b, size_t degree) {
    if (!field || !gcd || !gcd_degree || !a || !b || !is_degree(degree))
        return CHAR2_GF2N_MALFORMED;
    const size_t words = words_of(field);
    uint64_t *const other = new_elements(field, degree);
    if (!other) return CHAR2_GF2N_NO_MEMORY;
    copy_elements(field, other, b, degree);
    copy_elements(field, gcd, a, degree);
    memset(gcd + degree * words, 0, words * sizeof *gcd);
    gcd[degree * words] = 1;
    const size_t length = char2_gf2n_euclid_var(field, gcd, degree + 1, other, degree);
    memset(gcd + length * words, 0, (degree + 1 - length) * words * sizeof *gcd);
    *gcd_degree = length - 1;
    char2_workspace_free(other);
    return 0;
}
