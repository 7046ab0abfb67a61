/* The polynomials Tr(uX) = the sum of (uX)^(2^k) for k < n, modulo X^degree + g.
 * At each root of that in the field, such a polynomial is 0 or 1. */
#ifndef CHAR2_GF2N_TRACES_H
#define CHAR2_GF2N_TRACES_H

#include "poly.h"

typedef struct {
    const char2_gf2n *field;
    size_t degree;
    uint64_t *powers;     /* Coefficient i of X^(2^k) is element i * n + k. */
    uint64_t *conjugates; /* Room for the u^(2^k). */
    uint64_t *excess; /* X^(2^n) + X, which is zero if the roots are distinct and in the field. */
} traces;

/* Returns 0 or CHAR2_GF2N_NO_MEMORY; after 0 they must be closed. */
int char2_gf2n_traces_open(traces *t, const char2_gf2n *field, const uint64_t *g, size_t degree);
void char2_gf2n_traces_close(traces *t);

void char2_gf2n_trace(const traces *t, uint64_t *trace, const uint64_t *u);

#endif
