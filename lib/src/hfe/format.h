/* What signer and verifier must agree on: the hashing of a message, and where each bit of a
 * signature and of a public key lies. docs/library/hfe.md describes the formats. */
#ifndef CHAR2_HFE_FORMAT_H
#define CHAR2_HFE_FORMAT_H

#include "parameters.h"
#include "vector.h"

/* The set's hash function. */
void char2_hfe_hash(const hfe_parameters *p, uint8_t *digest, const uint8_t *message, size_t size);

/* From the message's digest, the hfe_equations bits that each round must meet. Only Gui reads the
 * salt. */
void char2_hfe_targets(const hfe_parameters *p, hfe_vector targets[HFE_MAX_ROUNDS],
                       const uint8_t *digest, const uint8_t *salt);

/* A signature is the last round's head, the tails from the last round to the first, zeros up to a
 * whole byte, and the salt. */
static inline size_t hfe_tail_position(const hfe_parameters *p, size_t round) {
    return hfe_equations(p) + (p->rounds - 1 - round) * hfe_tail_bits(p);
}

static inline size_t hfe_chain_bits(const hfe_parameters *p) {
    return hfe_equations(p) + p->rounds * hfe_tail_bits(p);
}

static inline size_t hfe_salt_bytes(const hfe_parameters *p) {
    return p->family == HFE_GUI ? GUI_SALT_BYTES : 0;
}

static inline size_t hfe_signature_bytes(const hfe_parameters *p) {
    return bytes_for(hfe_chain_bits(p)) + hfe_salt_bytes(p);
}

/* A public key holds whole bytes of equations by monomial, then up to seven loose ones by equation.
 * Each of those starts on a byte, and the end of the last is cut off to fill the gaps between. */
typedef struct {
    size_t monomials;
    size_t record_bytes; /* For each monomial. */
    size_t loose_count, loose_start, loose_bytes;
    size_t gap_bits;      /* After each loose equation but the last. */
    size_t bits_in_place; /* Of the last. */
    size_t total_bits;    /* Gui's key has one byte more, which is the size of the salt. */
} hfe_key_layout;

hfe_key_layout char2_hfe_key_layout(const hfe_parameters *p);

/* The position in the key of bit `index` of a loose equation. */
static inline size_t hfe_loose_position(const hfe_key_layout *layout, size_t equation,
                                        size_t index) {
    if (equation + 1 == layout->loose_count && index >= layout->bits_in_place) {
        const size_t moved = index - layout->bits_in_place;
        equation = moved / layout->gap_bits;
        index = layout->monomials + moved % layout->gap_bits;
    }
    return 8 * (layout->loose_start + equation * layout->loose_bytes) + index;
}

#endif
