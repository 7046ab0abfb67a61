/* DAGS as its designers' code defines it, with whole matrices and no regard for time. */
#ifndef SPEC_DAGS_H
#define SPEC_DAGS_H

#include <stddef.h>
#include <stdint.h>

enum { SPEC_DAGS_MESSAGE = 32, SPEC_DAGS_MAX_N = 2112 };

/* GF(q) has `bits` bits and this modulus. In its extension, beta^2 = beta_factor beta + 2. */
typedef struct {
    unsigned bits, modulus, beta_factor;
    size_t n, k, s, t;
} spec_dags;

extern const spec_dags spec_dags_sets[3];

/* Whether the key's n + s points differ, and its z are distinct and not zero. */
int spec_dags_is_secret_key(const spec_dags *p, const uint8_t *sk);

/* Whether the word passes all s t parity checks z_j / (u_i + v_j)^l. */
int spec_dags_is_codeword(const spec_dags *p, const uint8_t *sk, const uint8_t *word);

/* Appends the check symbols to the k in `word`. */
void spec_dags_encode(const spec_dags *p, uint8_t *word, const uint8_t *pk);

/* `ss` gets 64 bytes, and `errors` the n symbols that were added to the codeword. */
void spec_dags_encapsulate(const spec_dags *p, uint8_t *ct, uint8_t *ss, uint8_t *errors,
                           const uint8_t *pk, const uint8_t *seed);

#endif
