/* NTL behind a C interface, as a second opinion in tests and a rival in benchmarks.
 * Operands are loaded first and results fetched afterwards, so that conversions are not timed. */
#ifndef CHAR2_TESTS_NTL_PEER_H
#define CHAR2_TESTS_NTL_PEER_H

#include <char2/gf2n_poly.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *ntl_version(void);
int ntl_uses_pclmul(void);

int ntl_is_irreducible(const unsigned *exponents, size_t count);
void ntl_use_field(const unsigned *exponents, size_t count);

/* The operations work on each loaded pair, or on its first element. They ignore their argument. */
void ntl_load(const uint64_t *a, const uint64_t *b, size_t count);
void ntl_mul(const void *unused);
void ntl_sqr(const void *unused);
void ntl_inv(const void *unused);

/* The distinct roots, in no order. */
void ntl_load_polynomial(const char2_gf2n_sparse *f);
void ntl_roots(const void *unused);

/* Writes the last results, and returns their count. */
size_t ntl_fetch(uint64_t *r);

#ifdef __cplusplus
}
#endif

#endif
