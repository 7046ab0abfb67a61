/* Every variant of the products, the ciphers and the AES S-box, for tests and benchmarks. */
#ifndef CHAR2_TESTS_DIFFUSION_VARIANTS_H
#define CHAR2_TESTS_DIFFUSION_VARIANTS_H

#include <char2.h>
#include <stdbool.h>

typedef enum { ANY_CPU, SSSE3_CPU, AVX2_CPU } cpu_need;

static inline bool cpu_meets(cpu_need need) {
#if CHAR2_X86_64
    if (need == SSSE3_CPU) return char2_cpu_has(CHAR2_CPU_SSSE3);
#endif
    return need == ANY_CPU || char2_cpu_has(CHAR2_CPU_AVX2);
}

/* Index 0 of `product` is for 64 bits and 1 for 128; of the ciphers, encryption and decryption. */
typedef struct {
    const char *name;
    cpu_need need;
    int (*product[2])(char2_diffusion_matrix, uint8_t *, const uint8_t *, size_t);
    int (*shark64[2])(const char2_shark64_key *, uint8_t *, const uint8_t *, size_t);
    int (*shark128[2])(const char2_shark128_key *, uint8_t *, const uint8_t *, size_t);
} diffusion_variant;

#define PRODUCTS_OF(suffix) .product = {char2_diffusion64##suffix, char2_diffusion128##suffix}
#define ALL_OF(suffix)                                                             \
    PRODUCTS_OF(suffix),                                                           \
        .shark64 = {char2_shark64_encrypt##suffix, char2_shark64_decrypt##suffix}, \
        .shark128 = {char2_shark128_encrypt##suffix, char2_shark128_decrypt##suffix}

static const diffusion_variant diffusion_variants[] = {
    {"table_var", ANY_CPU, ALL_OF(_table_var)},
    {"broadcast_portable", ANY_CPU, ALL_OF(_broadcast_portable)},
    {"shuffle_portable", ANY_CPU, ALL_OF(_shuffle_portable)},
#if CHAR2_X86_64
    {"shuffle_table_var", SSSE3_CPU, PRODUCTS_OF(_shuffle_table_var)},
    {"broadcast_ssse3", SSSE3_CPU, ALL_OF(_broadcast_ssse3)},
    {"shuffle_ssse3", SSSE3_CPU, ALL_OF(_shuffle_ssse3)},
    {"broadcast_avx2", AVX2_CPU, ALL_OF(_broadcast_avx2)},
    {"shuffle_avx2", AVX2_CPU, ALL_OF(_shuffle_avx2)},
#endif
    {"plain name", ANY_CPU, ALL_OF()},
};

typedef struct {
    const char *name;
    cpu_need need;
    void (*forward)(uint8_t *, const uint8_t *, size_t);
    void (*inverse)(uint8_t *, const uint8_t *, size_t);
} aes_sbox_variant;

#define BOXES_OF(suffix) char2_aes_sbox##suffix, char2_aes_inverse_sbox##suffix

static const aes_sbox_variant aes_sbox_variants[] = {
    {"table_var", ANY_CPU, BOXES_OF(_table_var)},
    {"bitsliced", ANY_CPU, BOXES_OF(_bitsliced)},
#if CHAR2_X86_64
    {"shuffle_ssse3", SSSE3_CPU, BOXES_OF(_shuffle_ssse3)},
    {"shuffle_avx2", AVX2_CPU, BOXES_OF(_shuffle_avx2)},
#endif
    {"plain name", ANY_CPU, BOXES_OF()},
};

/* Both ciphers behind one interface. */
typedef struct {
    size_t block_size;
    char2_shark64_key narrow;
    char2_shark128_key wide;
} either_key;

static inline int either_init(either_key *key, size_t block_size, const uint8_t bytes[16],
                              unsigned rounds) {
    key->block_size = block_size;
    return block_size == 8 ? char2_shark64_init(&key->narrow, bytes, rounds)
                           : char2_shark128_init(&key->wide, bytes, rounds);
}

static inline int either_apply(const diffusion_variant *variant, const either_key *key,
                               bool decrypt, uint8_t *out, const uint8_t *in, size_t count) {
    return key->block_size == 8 ? variant->shark64[decrypt](&key->narrow, out, in, count)
                                : variant->shark128[decrypt](&key->wide, out, in, count);
}

#endif
