/* What the polynomial code shares: arrays of elements, and choosing by a mask. */
#ifndef CHAR2_GF2N_POLY_INTERNAL_H
#define CHAR2_GF2N_POLY_INTERNAL_H

#include "../common/barrier.h"
#include "../common/bytes.h"
#include "../common/workspace.h"
#include "char2/gf2n_poly.h"
#include "field.h"

#include <string.h>

CHAR2_INLINE int is_degree(size_t degree) {
    return degree >= 1 && degree <= CHAR2_GF2N_MAX_DEGREE;
}

CHAR2_INLINE uint64_t *new_elements(const char2_gf2n *field, size_t count) {
    return char2_workspace_new(count, words_of(field) * sizeof(uint64_t));
}

CHAR2_INLINE void copy_elements(const char2_gf2n *field, uint64_t *r, const uint64_t *a,
                                size_t count) {
    const size_t words = words_of(field);
    for (size_t i = 0; i < count; i++) copy_in_range(field, r + i * words, a + i * words);
}

/* All ones if any of the words is not zero. */
CHAR2_INLINE uint64_t nonzero_mask(const uint64_t *words, size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++) any |= words[i];
    return mask_from_bit(any | (0 - any), 63);
}

/* r = a where the mask is set. a may lie above r in the same array. */
CHAR2_INLINE void copy_if(uint64_t mask, uint64_t *r, const uint64_t *a, size_t count) {
    for (size_t i = 0; i < count; i++) r[i] ^= (r[i] ^ a[i]) & mask;
}

/* r += a * b. */
CHAR2_INLINE void add_product(const char2_gf2n *field, uint64_t *r, const uint64_t *a,
                              const uint64_t *b) {
    uint64_t product[MAX_WORDS];
    kernels_of(field)->mul(field, product, a, b);
    add_words(r, product, words_of(field));
}

/* Euclid's algorithm on polynomials given by their lengths, one more than the degree; the lengths
 * may count zeros at the top. Leaves the monic GCD in a, and returns its length. a is not zero.
 * Both are overwritten. */
size_t char2_gf2n_euclid_var(const char2_gf2n *field, uint64_t *a, size_t a_length, uint64_t *b,
                             size_t b_length);

#endif
