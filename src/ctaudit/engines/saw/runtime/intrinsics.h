/* What the models in ../intrinsics.py are written in. There, `i` numbers a lane of the
 * result, which has the type `lane` and W bits.
 *
 * Nothing here takes an address from an operand, or shifts by a whole word: SAW is slow at the
 * first, and refuses the second. */
#ifndef CTAUDIT_SAW_INTRINSICS_H
#define CTAUDIT_SAW_INTRINSICS_H

#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define VECTOR(count, bits) \
    __typeof__(uint##bits##_t __attribute__((vector_size(count * bits / 8))))
typedef VECTOR(2, 64) u64x2;

#define SIGNED(x) ((int64_t)((uint64_t)(x) << (64 - W)) >> (64 - W))

/* The mask passes through a barrier. Otherwise Clang would drop a `% W` that it makes needless,
 * or turn a model back into its intrinsic. */
INLINE uint64_t all_if(int condition) {
    uint64_t mask = 0 - (uint64_t)condition;
    __asm__("" : "+r"(mask));
    return mask;
}

#define SHIFT_LEFT(x, count) ((uint64_t)(x) << (count) % W & all_if((count) < W))
#define SHIFT_RIGHT(x, count) ((x) >> (count) % W & all_if((count) < W))
#define SHIFT_SIGNED(x, count) (SIGNED(x) >> ((count) | ~all_if((count) < W)) % W)

/* As a function, it evaluates both sides, so that it needs no branch. */
#define DEFINE_CHOOSE(type)                                                          \
    INLINE __attribute__((overloadable)) type choose(uint64_t bit, type a, type b) { \
        return bit ? a : b;                                                          \
    }
DEFINE_CHOOSE(uint8_t)
DEFINE_CHOOSE(uint16_t)
DEFINE_CHOOSE(uint32_t)
DEFINE_CHOOSE(uint64_t)

/* v[at + k % count], by one choice for each bit of k. A linear table then stays linear in k at
 * every step, which keeps its normal form small. */
#define PICK2(v, at, k) choose((k) & 1, v[((at) + 1) % N], v[(at) % N])
#define PICK4(v, at, k) choose((k) & 2, PICK2(v, (at) + 2, k), PICK2(v, at, k))
#define PICK8(v, at, k) choose((k) & 4, PICK4(v, (at) + 4, k), PICK4(v, at, k))
#define PICK16(v, at, k) choose((k) & 8, PICK8(v, (at) + 8, k), PICK8(v, at, k))
#define PICK32(v, at, k) choose((k) & 16, PICK16(v, (at) + 16, k), PICK16(v, at, k))
#define PICK64(v, at, k) choose((k) & 32, PICK32(v, (at) + 32, k), PICK32(v, at, k))
/* Among fewer than 64 lanes, the high bits of k choose between equals, and Clang drops them. */
#define PICK(v, k) PICK64(v, 0, k)

INLINE uint64_t by_truth_table(uint32_t table, uint64_t a, uint64_t b, uint64_t c) {
    uint64_t result = 0;
#pragma unroll
    for (int row = 0; row < 8; row++)
        result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c) &
                  (0 - (uint64_t)(table >> row & 1));
    return result;
}

/* SAW has its own model of the narrow instruction. */
INLINE u64x2 carryless(uint64_t a, uint64_t b) {
    typedef long long operand __attribute__((vector_size(16)));
    return (u64x2)__builtin_ia32_pclmulqdq128((operand)(u64x2){a}, (operand)(u64x2){b}, 0);
}

/* In the field of AES. */
INLINE uint8_t gf256_product(uint8_t a, uint8_t b) {
    uint8_t product = 0;
#pragma unroll
    for (int bit = 0; bit < 8; bit++) {
        product ^= choose(b >> bit & 1, a, (uint8_t)0);
        a = (uint8_t)(a << 1) ^ choose(a & 128, (uint8_t)0x1b, (uint8_t)0);
    }
    return product;
}

/* a^254, which is the product of a^2, a^4 and so on to a^128. */
static inline __attribute__((noinline)) uint8_t gf256_inverse(uint8_t a) {
    uint8_t inverse = 1;
    for (int bit = 1; bit < 8; bit++) {
        a = gf256_product(a, a);
        inverse = gf256_product(inverse, a);
    }
    return inverse;
}

INLINE uint8_t parity(uint8_t x) {
    x ^= x >> 4;
    x ^= x >> 2;
    return (x ^ x >> 1) & 1;
}

/* Each eight bytes of `matrices` are the rows for the same eight lanes, from the top bit down. */
#define MATRIX_TIMES(matrices, x)                                               \
    __extension__({                                                             \
        uint8_t column = (x), image = 0;                                        \
        _Pragma("unroll") for (unsigned row = 0; row < 8; row++) image =        \
            (uint8_t)(image << 1 | parity(matrices[(i & ~7U) + row] & column)); \
        image;                                                                  \
    })

#define ROTATED(x, places) __builtin_rotateleft8(x, places)

/* FIPS 197, sections 5.1.1 and 5.3.2. */
static inline __attribute__((noinline)) uint8_t aes_sbox(uint8_t x) {
    const uint8_t y = gf256_inverse(x);
    return y ^ ROTATED(y, 1) ^ ROTATED(y, 2) ^ ROTATED(y, 3) ^ ROTATED(y, 4) ^ 0x63;
}

static inline __attribute__((noinline)) uint8_t aes_inverse_sbox(uint8_t x) {
    return gf256_inverse(ROTATED(x, 1) ^ ROTATED(x, 3) ^ ROTATED(x, 6) ^ 0x05);
}

/* Byte j of the operand a: as it is, after ShiftRows and SubBytes, and after their inverses. */
#define UNCHANGED(j) a[j]
#define SUBSTITUTED(j) aes_sbox(a[((j) & ~15U) + (5 * (j) & 15)])
#define UNSUBSTITUTED(j) aes_inverse_sbox(a[((j) & ~15U) + (13 * (j) & 15)])

/* Byte i of the product with the circulant matrix whose first row is m0 to m3. */
#define MIX_TERM(BYTE, down, factor) gf256_product(BYTE((i & ~3U) + ((i + down) & 3)), factor)
#define MIX_COLUMN(BYTE, m0, m1, m2, m3) \
    (MIX_TERM(BYTE, 0, m0) ^ MIX_TERM(BYTE, 1, m1) ^ MIX_TERM(BYTE, 2, m2) ^ MIX_TERM(BYTE, 3, m3))

#endif
