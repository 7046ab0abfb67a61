/* Polynomials in vector registers. Every width here is a constant once inlined.
 *
 * A limb is two words. A product is kept in columns: column k is 128 bits that start at word k, so
 * that neighbours overlap and a carry-less product lands in one column without a shuffle. */
#ifndef CHAR2_GF2N_COLUMNS_H
#define CHAR2_GF2N_COLUMNS_H

#include "../common/x86.h"
#include "field.h"

/* AVX2 is only for its three-operand encodings, which spare the copies. */
#define CHAR2_CLMUL_AVX2 __attribute__((target("pclmul,avx2")))
#define KERNEL CHAR2_INLINE CHAR2_CLMUL_AVX2

enum { MAX_LIMBS = (MAX_WORDS + 1) / 2, MAX_COLUMNS = 2 * MAX_WORDS + 2 };

typedef struct {
    u64x2 limb[MAX_LIMBS];
} limbs;

typedef struct {
    u64x2 at[MAX_COLUMNS];
} columns;

typedef uint64_t memory_u64x2 __attribute__((vector_size(16), aligned(8), may_alias));

KERNEL unsigned limbs_for(unsigned words) {
    return (words + 1) / 2;
}

/* The carry-less product of a[i] and b[j]. The instruction wants its selector as a literal. */
KERNEL u64x2 clmul_words(u64x2 a, unsigned i, u64x2 b, unsigned j) {
    const builtin_i64x2 x = (builtin_i64x2)a, y = (builtin_i64x2)b;
    if (i == 0)
        return (u64x2)(j == 0 ? __builtin_ia32_pclmulqdq128(x, y, 0x00)
                              : __builtin_ia32_pclmulqdq128(x, y, 0x10));
    return (u64x2)(j == 0 ? __builtin_ia32_pclmulqdq128(x, y, 0x01)
                          : __builtin_ia32_pclmulqdq128(x, y, 0x11));
}

/* Words i and j of the four in `low` and `high`. */
#if defined(__clang__)
#define PICK(low, high, i, j) __builtin_shufflevector(low, high, i, j)
#else
#define PICK(low, high, i, j) __builtin_shuffle(low, high, (u64x2){i, j})
#endif

/* The limb at word `start` of a polynomial of `words` words, whose last is masked by `top`. */
KERNEL u64x2 load_limb(const uint64_t *a, unsigned start, unsigned words, uint64_t top) {
    if (start + 1 == words) return (u64x2){a[start], 0} & (u64x2){top, UINT64_MAX};
    const u64x2 limb = *(const memory_u64x2 *)(a + start);
    return start + 2 == words ? limb & (u64x2){UINT64_MAX, top} : limb;
}

KERNEL limbs load_limbs(const uint64_t *a, unsigned words, uint64_t top) {
    limbs x = {0};
    CHAR2_UNROLL
    for (unsigned i = 0; i < limbs_for(words); i++) x.limb[i] = load_limb(a, 2 * i, words, top);
    return x;
}

/* Words k and k + 1 of the sum of the columns. */
KERNEL u64x2 gather(const columns *c, unsigned k) {
    const u64x2 zero = {0};
    return c->at[k] ^ PICK(k > 0 ? c->at[k - 1] : zero, c->at[k + 1], 1, 2);
}

/* Stores the first `words` words, the last masked by `top`. */
KERNEL void store_columns(uint64_t *r, const columns *c, unsigned words, uint64_t top) {
    CHAR2_UNROLL
    for (unsigned i = 0; i < limbs_for(words); i++) {
        const u64x2 limb = gather(c, 2 * i);
        if (2 * i + 1 == words)
            r[2 * i] = (limb & (u64x2){top, UINT64_MAX})[0];
        else
            *(memory_u64x2 *)(r + 2 * i) =
                2 * i + 2 == words ? limb & (u64x2){UINT64_MAX, top} : limb;
    }
}

KERNEL void add_square(columns *sum, limbs a, unsigned words) {
    CHAR2_UNROLL
    for (unsigned i = 0; i < words; i++)
        sum->at[2 * i] ^= clmul_words(a.limb[i / 2], i % 2, a.limb[i / 2], i % 2);
}

KERNEL void add_schoolbook(columns *sum, limbs a, limbs b, unsigned words) {
    CHAR2_UNROLL
    for (unsigned i = 0; i < words; i++) {
        CHAR2_UNROLL
        for (unsigned j = 0; j < words; j++)
            sum->at[i + j] ^= clmul_words(a.limb[i / 2], i % 2, b.limb[j / 2], j % 2);
    }
}

#endif
