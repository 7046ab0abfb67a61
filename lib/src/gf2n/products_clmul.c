/* The variants with PCLMULQDQ and PSHUFB that serve every width and modulus. Each masks the last
 * word of its operands by `top` as it loads them: a masked copy would stall those loads. */
#include "field.h"

#if CHAR2_X86_64
#include "karatsuba.h"

#define SCHOOLBOOK(width)                                                                \
    case width:                                                                          \
        add_schoolbook(&c, load_limbs(a, width, top), load_limbs(b, width, top), width); \
        store_columns(r, &c, 2 * width, UINT64_MAX);                                     \
        return 0;

static CHAR2_CLMUL_AVX2 int schoolbook(uint64_t *r, const uint64_t *a, const uint64_t *b,
                                       size_t words, uint64_t top) {
    columns c = {0};
    switch (words) {
        CHAR2_EACH_WIDTH(SCHOOLBOOK)
    default:
        return -1;
    }
}

#define KARATSUBA(width)                                                                    \
    case width:                                                                             \
        for (; count > 0; count--, a += width, b += width)                                  \
            add_karatsuba(&c, load_limbs(a, width, top), load_limbs(b, width, top), width); \
        store_columns(r, &c, 2 * width, UINT64_MAX);                                        \
        return 0;

/* The sum of `count` products. */
static CHAR2_CLMUL_AVX2 int karatsuba(uint64_t *r, const uint64_t *a, const uint64_t *b,
                                      size_t words, uint64_t top, size_t count) {
    columns c = {0};
    switch (words) {
        CHAR2_EACH_WIDTH(KARATSUBA)
    default:
        return -1;
    }
}

KERNEL int square_by_clmul(uint64_t *r, const uint64_t *a, size_t words, uint64_t top) {
    if (words < 1 || words > MAX_WORDS) return -1;
    for (size_t i = 0; i < words; i++) {
        const u64x2 word = {i + 1 < words ? a[i] : a[i] & top, 0};
        *(memory_u64x2 *)(r + 2 * i) = clmul(word, word);
    }
    return 0;
}

/* Widens each byte to its two nibbles, and looks up their squares. */
KERNEL int square_by_shuffle(uint64_t *r, const uint64_t *a, size_t words, uint64_t top) {
    typedef uint8_t u8x16 __attribute__((vector_size(16)));
    const u64x4 squares = {0x1514111005040100, 0x5554515045444140, 0x1514111005040100,
                           0x5554515045444140};
    if (words < 1 || words > MAX_WORDS) return -1;
    for (unsigned i = 0; i < words; i += 2) {
        const u64x2 limb = load_limb(a, i, (unsigned)words, top);
        const u16x16 bytes = __builtin_convertvector((u8x16)limb, u16x16);
        const u8x32 square =
            shuffle_bytes((u8x32)squares, low_nibbles((u8x32)(bytes | bytes << 4)));
        if (i + 1 < words)
            store_u8x32(r + 2 * i, square);
        else
            *(memory_u64x2 *)(r + 2 * i) = (u64x2){((u64x4)square)[0], ((u64x4)square)[1]};
    }
    return 0;
}

int char2_gf2x_mul_schoolbook(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t words) {
    return schoolbook(r, a, b, words, UINT64_MAX);
}

int char2_gf2x_mul_karatsuba(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t words) {
    return karatsuba(r, a, b, words, UINT64_MAX, 1);
}

CHAR2_CLMUL_AVX2 int char2_gf2x_sqr_clmul(uint64_t *r, const uint64_t *a, size_t words) {
    return square_by_clmul(r, a, words, UINT64_MAX);
}

CHAR2_CLMUL_AVX2 int char2_gf2x_sqr_shuffle(uint64_t *r, const uint64_t *a, size_t words) {
    return square_by_shuffle(r, a, words, UINT64_MAX);
}

void char2_gf2n_mul_schoolbook(const char2_gf2n *field, uint64_t *r, const uint64_t *a,
                               const uint64_t *b) {
    uint64_t wide[2 * MAX_WORDS];
    schoolbook(wide, a, b, words_of(field), top_mask(bits_of(field)));
    kernels_of(field)->reduce(field, r, wide);
}

void char2_gf2n_dot_karatsuba(const char2_gf2n *field, uint64_t *r, const uint64_t *a,
                              const uint64_t *b, size_t count) {
    uint64_t wide[2 * MAX_WORDS];
    karatsuba(wide, a, b, words_of(field), top_mask(bits_of(field)), count);
    kernels_of(field)->reduce(field, r, wide);
}

void char2_gf2n_mul_karatsuba(const char2_gf2n *field, uint64_t *r, const uint64_t *a,
                              const uint64_t *b) {
    char2_gf2n_dot_karatsuba(field, r, a, b, 1);
}

CHAR2_CLMUL_AVX2 void char2_gf2n_sqr_clmul(const char2_gf2n *field, uint64_t *r,
                                           const uint64_t *a) {
    uint64_t wide[2 * MAX_WORDS];
    square_by_clmul(wide, a, words_of(field), top_mask(bits_of(field)));
    kernels_of(field)->reduce(field, r, wide);
}

CHAR2_CLMUL_AVX2 void char2_gf2n_sqr_shuffle(const char2_gf2n *field, uint64_t *r,
                                             const uint64_t *a) {
    uint64_t wide[2 * MAX_WORDS];
    square_by_shuffle(wide, a, words_of(field), top_mask(bits_of(field)));
    kernels_of(field)->reduce(field, r, wide);
}
#endif
