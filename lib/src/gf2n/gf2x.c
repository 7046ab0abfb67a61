/* Carry-less products in standard C, and the choice between them and PCLMULQDQ. */
#include "../common/barrier.h"
#include "field.h"

/* The comb method: bit k of every word of b selects the same multiple, a * x^k. */
CHAR2_INLINE void masked_product(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t words) {
    uint64_t shifted[MAX_WORDS + 1], sum[2 * MAX_WORDS] = {0};
    for (size_t i = 0; i < words; i++) shifted[i] = a[i];
    shifted[words] = 0;
    for (unsigned bit = 0; bit < 64; bit++) {
        CHAR2_UNROLL
        for (size_t j = 0; j < words; j++) {
            const uint64_t mask = mask_from_bit(b[j], bit);
            CHAR2_UNROLL
            for (size_t i = 0; i <= words; i++) sum[i + j] ^= shifted[i] & mask;
        }
        CHAR2_UNROLL
        for (size_t i = words; i > 0; i--) shifted[i] = shifted[i] << 1 | shifted[i - 1] >> 63;
        shifted[0] <<= 1;
    }
    for (size_t i = 0; i < 2 * words; i++) r[i] = sum[i];
}

/* The same comb, four bits at a time from the top. */
CHAR2_INLINE void table_product(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t words) {
    enum { ROW = 16 }; /* A power of two, so that finding a row is one shift. */
    uint64_t multiples[16][ROW], sum[2 * MAX_WORDS] = {0};
    for (size_t i = 0; i <= words; i++) {
        multiples[0][i] = 0;
        multiples[1][i] = i < words ? a[i] : 0;
    }
    for (size_t m = 1; m < 8; m++) {
        CHAR2_UNROLL
        for (size_t i = 0; i <= words; i++) {
            multiples[2 * m][i] = multiples[m][i] << 1 | (i ? multiples[m][i - 1] >> 63 : 0);
            multiples[2 * m + 1][i] = multiples[2 * m][i] ^ multiples[1][i];
        }
    }
    for (int shift = 60; shift >= 0; shift -= 4) {
        CHAR2_UNROLL
        for (size_t i = 2 * words - 1; i > 0; i--) sum[i] = sum[i] << 4 | sum[i - 1] >> 60;
        sum[0] <<= 4;
        CHAR2_UNROLL
        for (size_t j = 0; j < words; j++) {
            const uint64_t *multiple = multiples[b[j] >> shift & 15];
            CHAR2_UNROLL
            for (size_t i = 0; i <= words; i++) sum[i + j] ^= multiple[i]; /* LEAK: address */
        }
    }
    for (size_t i = 0; i < 2 * words; i++) r[i] = sum[i];
}

/* A constant width lets the compiler keep the sum in registers. */
#define MASKED(width)                   \
    case width:                         \
        masked_product(r, a, b, width); \
        return 0;
#define TABLE(width)                   \
    case width:                        \
        table_product(r, a, b, width); \
        return 0;

int char2_gf2x_mul_masked(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t words) {
    switch (words) {
        CHAR2_EACH_WIDTH(MASKED)
    default:
        return -1;
    }
}

int char2_gf2x_mul_table_var(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t words) {
    switch (words) {
        CHAR2_EACH_WIDTH(TABLE)
    default:
        return -1;
    }
}

/* Moves bit i to bit 2i. */
CHAR2_INLINE uint64_t spread(uint32_t half) {
    uint64_t x = half;
    x = (x | x << 16) & 0x0000ffff0000ffff;
    x = (x | x << 8) & 0x00ff00ff00ff00ff;
    x = (x | x << 4) & 0x0f0f0f0f0f0f0f0f;
    x = (x | x << 2) & 0x3333333333333333;
    return (x | x << 1) & 0x5555555555555555;
}

int char2_gf2x_sqr_spread(uint64_t *r, const uint64_t *a, size_t words) {
    if (words < 1 || words > MAX_WORDS) return -1;
    for (size_t i = 0; i < words; i++) {
        r[2 * i] = spread((uint32_t)a[i]);
        r[2 * i + 1] = spread((uint32_t)(a[i] >> 32));
    }
    return 0;
}

int char2_gf2x_mul(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t words) {
    return CHAR2_DISPATCH(CLMUL_AVX2, char2_gf2x_mul_karatsuba(r, a, b, words),
                          char2_gf2x_mul_masked(r, a, b, words));
}

int char2_gf2x_sqr(uint64_t *r, const uint64_t *a, size_t words) {
    return CHAR2_DISPATCH(CLMUL_AVX2, char2_gf2x_sqr_clmul(r, a, words),
                          char2_gf2x_sqr_spread(r, a, words));
}
