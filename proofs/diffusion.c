/* The matrix products, the AES S-box and the ciphers equal their definitions in spec/.
 * A claim is named after its function. */
#include "spec/diffusion.h"
#include "../leakage/cpu.h"
#include "spec/shark.h"

#include <string.h>

/* The specification is slow to evaluate, so these stand in for it once they are proved. */
static void one_block64(spec_matrix matrix, uint8_t *y, const uint8_t *x) {
    char2_diffusion64_broadcast_portable((char2_diffusion_matrix)matrix, y, x, 1);
}

static void one_block128(spec_matrix matrix, uint8_t *y, const uint8_t *x) {
    char2_diffusion128_broadcast_portable((char2_diffusion_matrix)matrix, y, x, 1);
}

static uint8_t sbox_entry(uint8_t x) {
    char2_aes_sbox_table_var(&x, &x, 1);
    return x;
}

static uint8_t inverse_sbox_entry(uint8_t x) {
    char2_aes_inverse_sbox_table_var(&x, &x, 1);
    return x;
}

CT_STAND_IN(one_block64, spec_diffusion64, 3, 0)
CT_STAND_IN(one_block128, spec_diffusion128, 3, 0)
CT_STAND_IN(sbox_entry, spec_aes_sbox, 1, 1)
CT_STAND_IN(inverse_sbox_entry, spec_aes_inverse_sbox, 1, 1)

/* A stand-in is proved anew for other pointers, so every block goes through this one. */
static _Alignas(8) uint8_t block[16];
static spec_shark plain;

static void spec_products(spec_matrix matrix, size_t width, uint8_t *y, const uint8_t *x,
                          size_t size) {
    for (size_t at = 0; at < size; at += width) {
        memcpy(block, x + at, width);
        (width == 8 ? spec_diffusion64 : spec_diffusion128)(matrix, block, block);
        memcpy(y + at, block, width);
    }
}

/* For each matrix. `batch` is the bytes that the variant's long-input code takes, if it has any;
 * 48 more fill its widest word, and part of another. */
#define PRODUCT(bits, suffix, batch, cpu)                                                          \
    CT_TARGET(diffusion##bits##suffix) {                                                           \
        static uint8_t x[batch + 48 - 8 * (bits == 64)], fast[3][sizeof x], expected[3][sizeof x]; \
        NEEDS_##cpu;                                                                               \
        ct_secret(x, sizeof x);                                                                    \
        for (int matrix = 0; matrix < 3; matrix++) {                                               \
            char2_diffusion##bits##suffix((char2_diffusion_matrix)matrix, fast[matrix], x,         \
                                          sizeof x / (bits / 8));                                  \
            spec_products((spec_matrix)matrix, bits / 8, expected[matrix], x, sizeof x);           \
        }                                                                                          \
        ct_equal(fast, expected, sizeof fast);                                                     \
    }

/* One block, for every key: the key schedule is part of each claim. */
#define CIPHER(bits, direction, suffix, cpu)                           \
    CT_TARGET_EACH(shark##bits##_##direction##suffix, rounds, 6, 8) {  \
        static uint8_t bytes[CHAR2_SHARK_KEY_BYTES], fast[bits / 8];   \
        static char2_shark##bits##_key key;                            \
        NEEDS_##cpu;                                                   \
        ct_secret(bytes, sizeof bytes);                                \
        ct_secret(block, sizeof fast);                                 \
        char2_shark##bits##_init(&key, bytes, (unsigned)rounds);       \
        char2_shark##bits##_##direction##suffix(&key, fast, block, 1); \
        spec_shark_init(&plain, sizeof fast, (int)rounds, bytes);      \
        spec_shark_##direction(&plain, block);                         \
        ct_equal(fast, block, sizeof fast);                            \
    }

/* Many blocks at once give what one at a time does, in the variant that is quickest to evaluate.
 * That has the claim above. `batch` is as for a product, and 48 more bytes take the other code. */
#define MANY_BLOCKS(bits, direction, suffix, batch, cpu)                                           \
    CT_TARGET(shark##bits##_##direction##suffix##_many) {                                          \
        static uint8_t in[batch + 48 - 8 * (bits == 64)], fast[sizeof in], expected[sizeof in];    \
        static uint8_t bytes[CHAR2_SHARK_KEY_BYTES];                                               \
        static char2_shark##bits##_key key;                                                        \
        NEEDS_##cpu;                                                                               \
        ct_secret(bytes, sizeof bytes);                                                            \
        ct_secret(in, sizeof in);                                                                  \
        char2_shark##bits##_init(&key, bytes, 6);                                                  \
        char2_shark##bits##_##direction##suffix(&key, fast, in, sizeof in / (bits / 8));           \
        for (size_t at = 0; at < sizeof in; at += bits / 8)                                        \
            char2_shark##bits##_##direction##_broadcast_portable(&key, expected + at, in + at, 1); \
        ct_equal(fast, expected, sizeof fast);                                                     \
    }

#define SBOX(name, suffix, cpu)                                                  \
    CT_TARGET(name##suffix) {                                                    \
        static uint8_t in[64 + 11], fast[sizeof in], expected[sizeof in];        \
        NEEDS_##cpu;                                                             \
        ct_secret(in, sizeof in);                                                \
        char2_##name##suffix(fast, in, sizeof in);                               \
        for (size_t i = 0; i < sizeof in; i++) expected[i] = spec_##name(in[i]); \
        ct_equal(fast, expected, sizeof in);                                     \
    }

#define PRODUCTS(suffix, batch, cpu) \
    PRODUCT(64, suffix, batch, cpu)  \
    PRODUCT(128, suffix, batch, cpu)

#define CIPHERS(bits, suffix, batch, cpu)          \
    CIPHER(bits, encrypt, suffix, cpu)             \
    CIPHER(bits, decrypt, suffix, cpu)             \
    MANY_BLOCKS(bits, encrypt, suffix, batch, cpu) \
    MANY_BLOCKS(bits, decrypt, suffix, batch, cpu)

#define VARIANT(suffix, batch, cpu) \
    PRODUCTS(suffix, batch, cpu)    \
    CIPHERS(64, suffix, batch, cpu) \
    CIPHERS(128, suffix, batch, cpu)

#define SBOXES(suffix, cpu)     \
    SBOX(aes_sbox, suffix, cpu) \
    SBOX(aes_inverse_sbox, suffix, cpu)

VARIANT(, 0, ANY)
VARIANT(_table_var, 0, ANY)
VARIANT(_broadcast_portable, 0, ANY)
VARIANT(_shuffle_portable, 128, ANY)
SBOXES(, ANY)
SBOXES(_table_var, ANY)
SBOXES(_bitsliced, ANY)

#if CHAR2_X86_64
PRODUCTS(_shuffle_table_var, 0, SSSE3)
VARIANT(_broadcast_ssse3, 0, SSSE3)
VARIANT(_shuffle_ssse3, 256, SSSE3)
VARIANT(_broadcast_avx2, 0, AVX2)
VARIANT(_shuffle_avx2, 512, AVX2)
SBOXES(_shuffle_ssse3, SSSE3)
SBOXES(_shuffle_avx2, AVX2)
#endif
