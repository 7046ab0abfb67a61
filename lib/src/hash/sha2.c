/* SHA-256 and SHA-512 differ only in the width of a word, the rotations and the number of rounds,
 * so one compression function, inlined twice, serves both. */
#include "sha2.h"

#include "../common/compiler.h"
#include "char2/common.h"

#include <string.h>

/* The fractions of the cube roots of the first primes. SHA-256 takes their high halves. */
static const uint64_t round_constants[80] = {
    0x428a2f98d728ae22, 0x7137449123ef65cd, 0xb5c0fbcfec4d3b2f, 0xe9b5dba58189dbbc,
    0x3956c25bf348b538, 0x59f111f1b605d019, 0x923f82a4af194f9b, 0xab1c5ed5da6d8118,
    0xd807aa98a3030242, 0x12835b0145706fbe, 0x243185be4ee4b28c, 0x550c7dc3d5ffb4e2,
    0x72be5d74f27b896f, 0x80deb1fe3b1696b1, 0x9bdc06a725c71235, 0xc19bf174cf692694,
    0xe49b69c19ef14ad2, 0xefbe4786384f25e3, 0x0fc19dc68b8cd5b5, 0x240ca1cc77ac9c65,
    0x2de92c6f592b0275, 0x4a7484aa6ea6e483, 0x5cb0a9dcbd41fbd4, 0x76f988da831153b5,
    0x983e5152ee66dfab, 0xa831c66d2db43210, 0xb00327c898fb213f, 0xbf597fc7beef0ee4,
    0xc6e00bf33da88fc2, 0xd5a79147930aa725, 0x06ca6351e003826f, 0x142929670a0e6e70,
    0x27b70a8546d22ffc, 0x2e1b21385c26c926, 0x4d2c6dfc5ac42aed, 0x53380d139d95b3df,
    0x650a73548baf63de, 0x766a0abb3c77b2a8, 0x81c2c92e47edaee6, 0x92722c851482353b,
    0xa2bfe8a14cf10364, 0xa81a664bbc423001, 0xc24b8b70d0f89791, 0xc76c51a30654be30,
    0xd192e819d6ef5218, 0xd69906245565a910, 0xf40e35855771202a, 0x106aa07032bbd1b8,
    0x19a4c116b8d2d0c8, 0x1e376c085141ab53, 0x2748774cdf8eeb99, 0x34b0bcb5e19b48a8,
    0x391c0cb3c5c95a63, 0x4ed8aa4ae3418acb, 0x5b9cca4f7763e373, 0x682e6ff3d6b2b8a3,
    0x748f82ee5defb2fc, 0x78a5636f43172f60, 0x84c87814a1f0ab72, 0x8cc702081a6439ec,
    0x90befffa23631e28, 0xa4506cebde82bde9, 0xbef9a3f7b2c67915, 0xc67178f2e372532b,
    0xca273eceea26619c, 0xd186b8c721c0c207, 0xeada7dd6cde0eb1e, 0xf57d4f7fee6ed178,
    0x06f067aa72176fba, 0x0a637dc5a2c898a6, 0x113f9804bef90dae, 0x1b710b35131c471b,
    0x28db77f523047d84, 0x32caab7b40c72493, 0x3c9ebe0a15c9bebc, 0x431d67c49c100d4c,
    0x4cc5d4becb3e42b6, 0x597f299cfc657e2a, 0x5fcb6fab3ad6faec, 0x6c44198c4a475817,
};

/* The same for square roots. SHA-384 starts from the second eight. */
static const uint64_t initial_values[16] = {
    0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b, 0xa54ff53a5f1d36f1,
    0x510e527fade682d1, 0x9b05688c2b3e6c1f, 0x1f83d9abfb41bd6b, 0x5be0cd19137e2179,
    0xcbbb9d5dc1059ed8, 0x629a292a367cd507, 0x9159015a3070dd17, 0x152fecd8f70e5939,
    0x67332667ffc00b31, 0x8eb44a8768581511, 0xdb0c2e0d64f98fa7, 0x47b5481dbefa4fa4,
};

typedef struct {
    unsigned bits, rounds;
    unsigned big_sigma[2][3], small_sigma[2][3];
} shape;

static const shape narrow = {32, 64, {{2, 13, 22}, {6, 11, 25}}, {{7, 18, 3}, {17, 19, 10}}};
static const shape wide = {64, 80, {{28, 34, 39}, {14, 18, 41}}, {{1, 8, 7}, {19, 61, 6}}};

/* Narrow words carry rubbish in their high halves, which whatever shifts right must drop. */
CHAR2_INLINE uint64_t shift(const shape *s, uint64_t word, unsigned count) {
    return s->bits == 32 ? (uint32_t)word >> count : word >> count;
}

CHAR2_INLINE uint64_t rotate(const shape *s, uint64_t word, unsigned count) {
    const uint32_t low = (uint32_t)word;
    return s->bits == 32 ? low >> count | low << (32 - count)
                         : word >> count | word << (64 - count);
}

CHAR2_INLINE uint64_t big_sigma(const shape *s, unsigned which, uint64_t word) {
    const unsigned *by = s->big_sigma[which];
    return rotate(s, word, by[0]) ^ rotate(s, word, by[1]) ^ rotate(s, word, by[2]);
}

CHAR2_INLINE uint64_t small_sigma(const shape *s, unsigned which, uint64_t word) {
    const unsigned *by = s->small_sigma[which];
    return rotate(s, word, by[0]) ^ rotate(s, word, by[1]) ^ shift(s, word, by[2]);
}

CHAR2_INLINE void compress_shaped(const shape *s, uint64_t state[8], const uint8_t *block) {
    uint64_t w[80];
    for (unsigned t = 0; t < 16; t++) {
        w[t] = 0;
        CHAR2_UNROLL
        for (unsigned i = 0; i < s->bits / 8; i++) w[t] = w[t] << 8 | *block++;
    }
    for (unsigned t = 16; t < s->rounds; t++)
        w[t] = small_sigma(s, 1, w[t - 2]) + w[t - 7] + small_sigma(s, 0, w[t - 15]) + w[t - 16];

    uint64_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint64_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (unsigned t = 0; t < s->rounds; t++) {
        const uint64_t constant = round_constants[t] >> (64 - s->bits);
        const uint64_t t1 = h + big_sigma(s, 1, e) + ((e & f) ^ (~e & g)) + constant + w[t];
        const uint64_t t2 = big_sigma(s, 0, a) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t1;
        d = c, c = b, b = a, a = t1 + t2;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
    char2_wipe(w, sizeof w);
}

static void compress(size_t word_size, uint64_t state[8], const uint8_t *block) {
    if (word_size == 4)
        compress_shaped(&narrow, state, block);
    else
        compress_shaped(&wide, state, block);
}

void char2_sha2(uint8_t *digest, size_t digest_size, const uint8_t *message, size_t size) {
    const size_t word_size = digest_size == 32 ? 4 : 8, block_size = 16 * word_size;
    const uint64_t *initial = initial_values + (digest_size == 48 ? 8 : 0);
    uint64_t state[8];
    for (size_t i = 0; i < 8; i++) state[i] = initial[i] >> (64 - 8 * word_size);

    size_t done = 0;
    for (; size - done >= block_size; done += block_size)
        compress(word_size, state, message + done);

    /* The rest, a one bit, zeros, and the length in two words. */
    uint8_t last[2 * 128] = {0};
    const size_t rest = size - done;
    const size_t end = rest + 1 + 2 * word_size <= block_size ? block_size : 2 * block_size;
    if (rest) memcpy(last, message + done, rest);
    last[rest] = 0x80;
    for (size_t i = 0; i < 8; i++) last[end - 1 - i] = (uint8_t)((uint64_t)size << 3 >> 8 * i);
    for (size_t i = 0; i < end; i += block_size) compress(word_size, state, last + i);

    for (size_t i = 0; i < digest_size; i++)
        digest[i] = (uint8_t)(state[i / word_size] >> 8 * (word_size - 1 - i % word_size));
    char2_wipe(state, sizeof state);
    char2_wipe(last, sizeof last);
}
