/* GF(2)[x], GF(2^n) and polynomials over it, one bit at a time. Not constant time. */
#ifndef SPEC_GF2N_H
#define SPEC_GF2N_H

#include <stddef.h>
#include <stdint.h>

enum { SPEC_GF2N_WORDS = 9, SPEC_POLY_LENGTH = 80 };

/* The modulus's exponents descend, and end at the first 0. */
typedef struct {
    unsigned exponents[5];
} spec_gf2n;

static inline size_t spec_gf2n_words(const spec_gf2n *field) {
    return (field->exponents[0] + 63) / 64;
}

/* r gets 2 * words words. */
void spec_gf2x_mul(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t words);

/* Bits above the field's are ignored. r may be an operand. */
void spec_gf2n_mul(const spec_gf2n *field, uint64_t *r, const uint64_t *a, const uint64_t *b);
void spec_gf2n_inv(const spec_gf2n *field, uint64_t *r, const uint64_t *a);

/* Polynomials are packed elements, the constant first. f is X^degree plus `degree` coefficients,
 * and residues have as many. Degrees are at most SPEC_POLY_LENGTH / 2. */
void spec_poly_square(const spec_gf2n *field, uint64_t *h, const uint64_t *f, size_t degree);
void spec_poly_frobenius(const spec_gf2n *field, uint64_t *r, const uint64_t *f, size_t degree);

/* Returns the degree of the monic GCD of f and the residue b, and writes degree + 1 elements. */
size_t spec_poly_gcd(const spec_gf2n *field, uint64_t *gcd, const uint64_t *f, const uint64_t *b,
                     size_t degree);

/* These two try every element, so the field must be small. The polynomial p has `length` elements.
 */
size_t spec_poly_roots(const spec_gf2n *field, uint64_t *roots, const uint64_t *p, size_t length);

/* Among the roots: 0, or else the one whose traces come first. Returns whether there is just one.
 */
int spec_poly_choose_root(const spec_gf2n *field, uint64_t *root, const uint64_t *p, size_t length,
                          const uint64_t *splitters, size_t count);

#endif
