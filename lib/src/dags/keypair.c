/* Draws a secret key.
 *
 * The designers draw a dyadic Cauchy matrix and start again unless its u_i and v_j all differ.
 * Their v_j is an offset plus a linear function of j's bits, and u_0 is the value at one further
 * index, whose block they skip. So we draw a basis and that index, which seldom fails. */
#include "../common/declassify.h"
#include "../hash/keccak.h"
#include "scheme.h"

/* Draws beyond those that a list needs. Too few prove acceptable less than once in 2^20. */
enum { SPARE_DRAWS = 24 };

static uint16_t draw(const dags *p, keccak_sponge *random) {
    uint8_t bytes[2];
    char2_keccak_squeeze(random, bytes, sizeof bytes);
    return (uint16_t)((bytes[1] & symbol_mask(p)) << p->bits | (bytes[0] & symbol_mask(p)));
}

/* The list starts as zeros, and its length is secret. */
static void append_if(uint64_t mask, uint16_t *list, size_t room, uint64_t *length,
                      uint16_t value) {
    for (size_t i = 0; i < room; i++) list[i] |= value & (uint16_t)(mask & equal_mask(i, *length));
    *length += mask & 1;
}

/* This and the next return all ones if the list is full. */
static uint64_t draw_basis(const dags *p, keccak_sponge *random, uint16_t *basis) {
    const size_t dimension = 2 * p->bits;
    uint64_t length = 0, echelon[MAX_ELEMENT_BITS] = {0};
    for (size_t tries = dimension + SPARE_DRAWS; tries > 0; tries--) {
        const uint16_t candidate = draw(p, random);
        uint64_t rest = candidate, is_new = 0;
        for (size_t bit = dimension; bit-- > 0;) {
            const uint64_t has_bit = mask_from_bit(rest, (unsigned)bit);
            const uint64_t takes_place = has_bit & equal_mask(echelon[bit], 0);
            echelon[bit] |= rest & takes_place;
            rest ^= echelon[bit] & has_bit;
            is_new |= takes_place;
        }
        append_if(is_new, basis, dimension, &length, candidate);
    }
    return equal_mask(length, dimension);
}

/* The list's empty places make 0 a repeat. */
static uint64_t draw_distinct(const dags *p, keccak_sponge *random, uint16_t *list, size_t count) {
    uint64_t length = 0;
    for (size_t tries = count + SPARE_DRAWS; tries > 0; tries--) {
        const uint16_t candidate = draw(p, random);
        uint64_t is_repeat = 0;
        for (size_t i = 0; i < count; i++) is_repeat |= equal_mask(list[i], candidate);
        append_if(~is_repeat, list, count, &length, candidate);
    }
    return ~less_mask(length, count);
}

static uint16_t combine(const dags *p, const uint16_t *basis, uint64_t index) {
    uint64_t sum = 0;
    for (unsigned bit = 0; bit < 2 * p->bits; bit++) sum ^= basis[bit] & mask_from_bit(index, bit);
    return (uint16_t)sum;
}

static uint64_t draw_secret(const dags *p, keccak_sponge *random, uint8_t *sk) {
    dags_secret secret = {0};
    uint16_t basis[MAX_ELEMENT_BITS] = {0};
    uint64_t valid = draw_basis(p, random, basis);
    valid &= draw_distinct(p, random, secret.z, p->blocks);
    const uint16_t offset = draw(p, random);
    const uint64_t index_of_u0 = draw(p, random), skipped = index_of_u0 >> p->block_bits;
    secret.u0 = offset ^ combine(p, basis, index_of_u0);
    memcpy(secret.steps, basis, p->block_bits * sizeof *basis);
    for (uint64_t block = 0; block < p->blocks; block++) {
        const uint64_t kept = block + (~less_mask(block, skipped) & 1);
        secret.starts[block] = offset ^ combine(p, basis, kept << p->block_bits);
    }
    char2_dags_pack_secret(p, sk, &secret);
    return valid & ~equal_mask(skipped, 0);
}

void char2_dags_keypair(const dags *p, uint8_t *pk, uint8_t *sk, const uint8_t *seed) {
    const uint8_t context[] = {'D', 'A', 'G', 'S', (uint8_t)p->s};
    keccak_sponge random;
    char2_keccak_init(&random, SHAKE256_RATE, KECCAK_ROUNDS);
    char2_keccak_absorb(&random, context, sizeof context);
    char2_keccak_absorb(&random, seed, CHAR2_DAGS_SEED_BYTES);
    char2_keccak_finish(&random, SHAKE_SUFFIX);
    for (uint64_t valid = 0; !valid;) {
        valid = draw_secret(p, &random, sk);
        valid &= char2_dags_public_key(p, pk, sk);
        /* Public: whether an attempt gave a key. A failed one is thrown away, and the next is drawn
         * afresh, so the count of attempts says nothing about the key that is kept. */
        CHAR2_DECLASSIFY(&valid, sizeof valid);
    }
}
