/* What ICEPOLE computes, written to be read. It is slow and wipes nothing.
 *
 * The source is section 2 of Morawiecki et al., "ICEPOLE: High-speed, Hardware-oriented
 * Authenticated Encryption". docs/library/icepole.md defines segments and the parallel format. */
#ifndef SPEC_ICEPOLE_H
#define SPEC_ICEPOLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* state[x + 4 * y] is S[x][y]. At most 12 rounds. */
void spec_icepole_round(uint64_t state[20], uint64_t constant);
void spec_icepole_permute(uint64_t state[20], unsigned rounds);
void spec_icepole_permute_four(uint64_t states[4][20], unsigned rounds);

/* Sizes are in bytes. */
typedef struct {
    size_t key, nonce, nsec, block;
    unsigned last_rounds;
} spec_icepole_variant;

extern const spec_icepole_variant spec_icepole128, spec_icepole128a, spec_icepole256a;
extern const spec_icepole_variant spec_icepole128v2, spec_icepole128av2, spec_icepole256av2;

typedef struct {
    const uint8_t *ad, *message;
    size_t ad_size, message_size;
} spec_icepole_segment;

/* Writes the encrypted secret message number, then each segment's ciphertext and tag. The paper's
 * ICEPOLE has one segment. */
void spec_icepole_encrypt(const spec_icepole_variant *variant, uint8_t *out,
                          const spec_icepole_segment *segments, size_t count, const uint8_t *nsec,
                          const uint8_t *nonce, const uint8_t *key);

/* Writes the ciphertext and tag of the parallel format. The variant is 128av2 or 256av2. */
void spec_icepole_encrypt_parallel(const spec_icepole_variant *variant, uint8_t *out,
                                   const spec_icepole_segment *input, const uint8_t *nonce,
                                   const uint8_t *key);

/* A function, so that a proof can leave it uninterpreted: its normal form has 2^64 terms. */
bool spec_is_zero(uint64_t word);

#endif
