#include "keccak.h"

#include "../common/bytes.h"
#include "../common/compiler.h"
#include "char2/common.h"

#include <string.h>

static const uint64_t round_constants[KECCAK_ROUNDS] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
    0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
    0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};

/* rho's offsets, by y and then x. */
static const unsigned rotations[5][5] = {
    {0, 1, 62, 28, 27},  {36, 44, 6, 55, 20}, {3, 10, 43, 25, 39},
    {41, 45, 15, 21, 8}, {18, 2, 61, 56, 14},
};

CHAR2_INLINE uint64_t rotate_left(uint64_t lane, unsigned count) {
    return lane << count | lane >> (-count & 63);
}

/* Lane (x, y) is at x + 5y. A plane of the result is made at a time, so few values are live. */
CHAR2_INLINE void apply_round(uint64_t *restrict to, const uint64_t *restrict from,
                              uint64_t constant) {
    uint64_t parity[5], theta[5], plane[5];
    CHAR2_UNROLL
    for (unsigned x = 0; x < 5; x++)
        parity[x] = from[x] ^ from[x + 5] ^ from[x + 10] ^ from[x + 15] ^ from[x + 20];
    CHAR2_UNROLL
    for (unsigned x = 0; x < 5; x++)
        theta[x] = parity[(x + 4) % 5] ^ rotate_left(parity[(x + 1) % 5], 1);
    CHAR2_UNROLL
    for (unsigned y = 0; y < 5; y++) {
        CHAR2_UNROLL
        for (unsigned x = 0; x < 5; x++) {
            const unsigned column = (x + 3 * y) % 5; /* pi takes (column, x) to (x, y). */
            plane[x] = rotate_left(from[column + 5 * x] ^ theta[column], rotations[x][column]);
        }
        CHAR2_UNROLL
        for (unsigned x = 0; x < 5; x++)
            to[x + 5 * y] = plane[x] ^ (~plane[(x + 1) % 5] & plane[(x + 2) % 5]);
    }
    to[0] ^= constant;
}

/* Keccak-p[1600, rounds], which is the last `rounds` of Keccak-f's 24. */
static void permute(uint64_t lanes[KECCAK_LANES], unsigned rounds) {
    uint64_t spare[KECCAK_LANES], *from = lanes, *to = spare;
    for (unsigned round = KECCAK_ROUNDS - rounds; round < KECCAK_ROUNDS; round++) {
        uint64_t *const result = to;
        apply_round(result, from, round_constants[round]);
        to = from;
        from = result;
    }
    if (from != lanes) memcpy(lanes, spare, sizeof spare);
    char2_wipe(spare, sizeof spare);
}

void char2_keccak_init(keccak_sponge *sponge, size_t rate, unsigned rounds) {
    *sponge = (keccak_sponge){.rate = rate, .rounds = rounds};
}

static void add_byte(keccak_sponge *sponge, size_t position, uint8_t byte) {
    sponge->lanes[position / 8] ^= (uint64_t)byte << 8 * (position % 8);
}

static void next_block_if_full(keccak_sponge *sponge) {
    if (sponge->used < sponge->rate) return;
    permute(sponge->lanes, sponge->rounds);
    sponge->used = 0;
}

void char2_keccak_absorb(keccak_sponge *sponge, const uint8_t *bytes, size_t size) {
    for (size_t done = 0, step; done < size; done += step) {
        step = sponge->used % 8 == 0 && size - done >= 8 ? 8 : 1;
        if (step == 8)
            sponge->lanes[sponge->used / 8] ^= load_le64(bytes + done);
        else
            add_byte(sponge, sponge->used, bytes[done]);
        sponge->used += step;
        next_block_if_full(sponge);
    }
}

void char2_keccak_finish(keccak_sponge *sponge, uint8_t suffix) {
    add_byte(sponge, sponge->used, suffix);
    add_byte(sponge, sponge->rate - 1, 0x80);
    sponge->used = sponge->rate;
}

void char2_keccak_squeeze(keccak_sponge *sponge, uint8_t *bytes, size_t size) {
    for (size_t done = 0, step; done < size; done += step) {
        next_block_if_full(sponge);
        const uint64_t lane = sponge->lanes[sponge->used / 8];
        step = sponge->used % 8 == 0 && size - done >= 8 ? 8 : 1;
        if (step == 8)
            store_le64(bytes + done, lane);
        else
            bytes[done] = (uint8_t)(lane >> 8 * (sponge->used % 8));
        sponge->used += step;
    }
}

void char2_shake_start(keccak_sponge *sponge, size_t rate, const uint8_t *message, size_t size) {
    char2_keccak_init(sponge, rate, KECCAK_ROUNDS);
    char2_keccak_absorb(sponge, message, size);
    char2_keccak_finish(sponge, SHAKE_SUFFIX);
}

void char2_sha3(uint8_t *digest, size_t digest_size, const uint8_t *message, size_t size) {
    keccak_sponge sponge;
    char2_keccak_init(&sponge, sizeof sponge.lanes - 2 * digest_size, KECCAK_ROUNDS);
    char2_keccak_absorb(&sponge, message, size);
    char2_keccak_finish(&sponge, SHA3_SUFFIX);
    char2_keccak_squeeze(&sponge, digest, digest_size);
    char2_wipe(&sponge, sizeof sponge);
}
