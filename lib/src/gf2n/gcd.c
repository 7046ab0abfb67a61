/* The GCD in constant time, after Bernstein and Yang, "Fast constant-time gcd computation and
 * modular inversion".
 *
 * Both polynomials are kept with the leading coefficient first, and with a bound on their degree.
 * A step cancels g's leading coefficient against f's, which never is zero, and lowers a bound by 1;
 * f takes g's place if its bound is the higher. The bounds start at D and D - 1, so after 2D - 1
 * steps f is the GCD, and their difference is twice its degree. */
#include "poly.h"

/* `pairs` holds f[0], g[0], f[1], g[1] and so on, so that a new coefficient is one dot product. */
static size_t run_steps(const char2_gf2n *field, uint64_t *pairs, size_t degree) {
    const size_t words = words_of(field), pair = 2 * words;
    uint64_t difference = 1, factors[2 * MAX_WORDS];
    for (size_t left = 2 * degree - 1; left > 0; left--) {
        /* Unless g is zero, neither bound is negative; and their sum is `left`. */
        const size_t last = left < degree ? left : degree;
        const uint64_t swap =
            mask_from_bit(0 - difference, 63) & nonzero_mask(pairs + words, words);
        difference = (difference ^ swap) - swap + 1;
        memcpy(factors, pairs + words, words * sizeof *pairs);
        memcpy(factors + words, pairs, words * sizeof *pairs);
        /* g[0] f + f[0] g is the same whether or not the two change places. */
        for (uint64_t *at = pairs; at <= pairs + last * pair; at += pair) {
            copy_if(swap, at, at + words, words);
            char2_gf2n_dot(field, at + words, factors, at + pair, 2);
        }
    }
    char2_wipe(factors, sizeof factors);
    return (size_t)(difference >> 1);
}

/* Divides by X^shift, which is secret, in one pass for each of its bits. */
static void shift_down(uint64_t *p, size_t length, size_t words, size_t shift) {
    for (unsigned bit = 0; (size_t)1 << bit < length; bit++) {
        const uint64_t move = mask_from_bit(shift, bit);
        const size_t gap = words << bit, kept = length * words - gap;
        copy_if(move, p, p + gap, kept);
        for (size_t i = kept; i < kept + gap; i++) p[i] &= ~move;
    }
}

int char2_gf2n_poly_gcd(const char2_gf2n *field, uint64_t *gcd, size_t *gcd_degree,
                        const uint64_t *a, const uint64_t *b, size_t degree) {
    if (!field || !gcd || !gcd_degree || !a || !b || !is_degree(degree))
        return CHAR2_GF2N_MALFORMED;
    const size_t words = words_of(field), pair = 2 * words;
    uint64_t *const pairs = new_elements(field, 2 * (degree + 2));
    if (!pairs) return CHAR2_GF2N_NO_MEMORY;
    pairs[0] = 1;
    for (size_t i = 0; i < degree; i++) {
        copy_in_range(field, pairs + (degree - i) * pair, a + i * words);
        copy_in_range(field, pairs + (degree - 1 - i) * pair + words, b + i * words);
    }
    *gcd_degree = run_steps(field, pairs, degree);

    uint64_t *const scale = pairs + words;
    char2_gf2n_inv(field, scale, pairs);
    for (size_t i = 0; i <= degree; i++)
        char2_gf2n_mul(field, gcd + i * words, scale, pairs + (degree - i) * pair);
    shift_down(gcd, degree + 1, words, degree - *gcd_degree);
    char2_workspace_free(pairs);
    return 0;
}
