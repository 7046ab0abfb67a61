/* Product, square and reduction for each specialised modulus, in vector registers throughout. */
#include "field.h"

#if CHAR2_X86_64
#include "../common/barrier.h"
#include "karatsuba.h"

/* The bits that x^exponent has in word `word`. */
KERNEL uint64_t term_in_word(unsigned exponent, unsigned word) {
    return (uint64_t)(exponent / 64 == word) << exponent % 64;
}

/* A word of (f + x^n) * x^shift. */
KERNEL uint64_t tail_word(modulus m, unsigned shift, unsigned word) {
    return term_in_word(shift, word) | term_in_word(m.middle[0] + shift, word) |
           term_in_word(m.middle[1] + shift, word) | term_in_word(m.middle[2] + shift, word);
}

/* Adds h * factor at column `start`, where h has `bits` bits. One shift is cheaper than a
 * carry-less product, and several are not. */
KERNEL void add_multiple(columns *sum, unsigned start, limbs h, unsigned bits, uint64_t factor) {
    const uint64_t shifts = factor & ~(uint64_t)1;
    if (shifts & (shifts - 1)) {
        CHAR2_UNROLL
        for (unsigned i = 0; i < words_for(bits); i++)
            sum->at[start + i] ^= clmul_words(h.limb[i / 2], i % 2, (u64x2){factor, 0}, 0);
        return;
    }
    const unsigned shift = (unsigned)__builtin_ctzll(shifts | (uint64_t)1 << 63);
    CHAR2_UNROLL
    for (unsigned i = 0; i < limbs_for(words_for(bits)); i++) {
        if (factor & 1) sum->at[start + 2 * i] ^= h.limb[i];
        if (!shifts) continue;
        sum->at[start + 2 * i] ^= h.limb[i] << shift;
        if (bits + shift > 128 * i + 64) sum->at[start + 2 * i + 1] ^= h.limb[i] >> (64 - shift);
    }
}

/* Adds h * x^(n + shift) mod f, but for what it carries past x^n. */
KERNEL void fold(columns *sum, modulus m, limbs h, unsigned bits, unsigned shift) {
    CHAR2_UNROLL
    for (unsigned word = 0; word <= (m.middle[0] + shift) / 64; word++)
        add_multiple(sum, word, h, bits, tail_word(m, shift, word));
}

/* First folds the whole words above the element's, which needs no shift to find them; then the few
 * bits from x^n up that are left. */
KERNEL void reduce_columns(modulus m, uint64_t *r, const columns *wide) {
    const unsigned words = words_for(m.bits), spare = 64 * words - m.bits;
    const unsigned high_bits = m.bits - 1 - spare;
    columns low = {0};
    limbs high = {0};
    CHAR2_UNROLL
    for (unsigned k = 0; k + 1 < words; k++) low.at[k] = wide->at[k];
    /* Clang would turn a known mask into a form of VMOVQ that Valgrind 3.19 cannot run. */
    u64x2 first_word = {UINT64_MAX, 0};
    CHAR2_VECTOR_BARRIER(first_word);
    low.at[words - 1] = wide->at[words - 1] & first_word;
    CHAR2_UNROLL
    for (unsigned i = 0; i < limbs_for(words_for(high_bits)); i++)
        high.limb[i] = gather(wide, words + 2 * i);
    fold(&low, m, high, high_bits, spare);

    const unsigned left_bits = spare >= m.middle[0] ? spare : m.middle[0] - 1;
    CHAR2_UNROLL
    for (unsigned i = 0; i < limbs_for(words_for(left_bits)); i++) {
        const u64x2 below = gather(&low, words - 1 + 2 * i);
        const u64x2 above = left_bits <= spare + 128 * i + 64 ? PICK(below, (u64x2){0}, 1, 2)
                                                              : gather(&low, words + 2 * i);
        high.limb[i] = spare == 0 ? above : below >> (64 - spare) ^ above << spare;
    }
    fold(&low, m, high, left_bits, 0);
    store_columns(r, &low, words, top_mask(m.bits));
}

KERNEL limbs load_element(modulus m, const uint64_t *a) {
    return load_limbs(a, words_for(m.bits), top_mask(m.bits));
}

KERNEL void multiply(modulus m, uint64_t *r, const uint64_t *a, const uint64_t *b) {
    columns wide = {0};
    add_karatsuba(&wide, load_element(m, a), load_element(m, b), words_for(m.bits));
    reduce_columns(m, r, &wide);
}

KERNEL void square(modulus m, uint64_t *r, const uint64_t *a) {
    columns wide = {0};
    add_square(&wide, load_element(m, a), words_for(m.bits));
    reduce_columns(m, r, &wide);
}

KERNEL void reduce(modulus m, uint64_t *r, const uint64_t *words) {
    columns wide = {0};
    CHAR2_UNROLL
    for (unsigned i = 0; i < words_for(m.bits); i++)
        wide.at[2 * i] = *(const memory_u64x2 *)(words + 2 * i);
    reduce_columns(m, r, &wide);
}

#define DEFINE(n, i, j, k)                                                                        \
    _Static_assert(2 * i <= n && i + 64 <= n, "two folds would not be enough");                   \
    static CHAR2_CLMUL_AVX2 void mul_##n(const char2_gf2n *field, uint64_t *r, const uint64_t *a, \
                                         const uint64_t *b) {                                     \
        (void)field;                                                                              \
        multiply((modulus){n, {i, j, k}}, r, a, b);                                               \
    }                                                                                             \
    static CHAR2_CLMUL_AVX2 void sqr_##n(const char2_gf2n *field, uint64_t *r,                    \
                                         const uint64_t *a) {                                     \
        (void)field;                                                                              \
        square((modulus){n, {i, j, k}}, r, a);                                                    \
    }                                                                                             \
    static CHAR2_CLMUL_AVX2 void reduce_##n(const char2_gf2n *field, uint64_t *r,                 \
                                            uint64_t *wide) {                                     \
        (void)field;                                                                              \
        reduce((modulus){n, {i, j, k}}, r, wide);                                                 \
    }
CHAR2_GF2N_SPECIALISED(DEFINE)

#define ENTRY(n, i, j, k) {mul_##n, sqr_##n, reduce_##n},
const field_kernels char2_gf2n_clmul_kernels[] = {CHAR2_GF2N_SPECIALISED(ENTRY){
    char2_gf2n_mul_karatsuba, char2_gf2n_sqr_clmul, char2_gf2n_reduce_any}};
#endif
