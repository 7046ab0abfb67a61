/* One target for each function of the diffusion matrices, their ciphers and the AES S-box.
 *
 * Variants of an operation do the same work, so that their cycles can be compared. The data is a
 * whole batch for the widest variant, then a whole word and part of one, so it enters every loop.
 */
#include <char2.h>
#include <ctaudit.h>

enum { BYTES = 512 + 32 + 16, SBOX_BYTES = 64 + 11, ROUNDS = 6 };

/* With 8-byte blocks, one more ends in the middle of a row. */
#define BLOCKS(bits) (BYTES / (bits / 8) + (bits == 64))

#define NEEDS_ANY (void)0
#define NEEDS_SSSE3 ct_needs(__builtin_cpu_supports("ssse3"), "SSSE3")
#define NEEDS_AVX2 ct_needs(char2_cpu_has(CHAR2_CPU_AVX2), "AVX2")

/* Algorithm 2 has separate code for each matrix. */
#define PRODUCT(bits, name, cpu)                                                           \
    CT_TARGET(name) {                                                                      \
        uint8_t x[BLOCKS(bits) * bits / 8], y[3][sizeof x];                                \
        int status = 0;                                                                    \
        NEEDS_##cpu;                                                                       \
        ct_secret(x, sizeof x);                                                            \
        CT_RUN(status |= char2_##name(CHAR2_DIFFUSION_D1, y[0], x, BLOCKS(bits));          \
               status |= char2_##name(CHAR2_DIFFUSION_D2, y[1], x, BLOCKS(bits));          \
               status |= char2_##name(CHAR2_DIFFUSION_D2_INVERSE, y[2], x, BLOCKS(bits))); \
        ct_require(status == 0);                                                           \
        ct_output(y, sizeof y);                                                            \
    }

#define CIPHER(bits, name, cpu)                                                            \
    CT_TARGET(name) {                                                                      \
        uint8_t bytes[CHAR2_SHARK_KEY_BYTES], in[BLOCKS(bits) * bits / 8], out[sizeof in]; \
        char2_shark##bits##_key key;                                                       \
        NEEDS_##cpu;                                                                       \
        ct_secret(bytes, sizeof bytes);                                                    \
        ct_secret(in, sizeof in);                                                          \
        int status = char2_shark##bits##_init(&key, bytes, ROUNDS);                        \
        CT_RUN(status |= char2_##name(&key, out, in, BLOCKS(bits)));                       \
        ct_require(status == 0);                                                           \
        ct_output(out, sizeof out);                                                        \
    }

#define INIT(bits)                                                 \
    CT_TARGET(shark##bits##_init) {                                \
        uint8_t bytes[CHAR2_SHARK_KEY_BYTES];                      \
        char2_shark##bits##_key key;                               \
        int status;                                                \
        ct_secret(bytes, sizeof bytes);                            \
        CT_RUN(status = char2_shark##bits##_init(&key, bytes, 8)); \
        ct_require(status == 0);                                   \
        ct_output(&key, sizeof key);                               \
    }

#define SBOX(name, cpu)                           \
    CT_TARGET(name) {                             \
        uint8_t in[SBOX_BYTES], out[sizeof in];   \
        NEEDS_##cpu;                              \
        ct_secret(in, sizeof in);                 \
        CT_RUN(char2_##name(out, in, sizeof in)); \
        ct_output(out, sizeof out);               \
    }

#define PRODUCTS(suffix, cpu)             \
    PRODUCT(64, diffusion64##suffix, cpu) \
    PRODUCT(128, diffusion128##suffix, cpu)

#define PRODUCTS_AND_CIPHERS(suffix, cpu)      \
    PRODUCTS(suffix, cpu)                      \
    CIPHER(64, shark64_encrypt##suffix, cpu)   \
    CIPHER(64, shark64_decrypt##suffix, cpu)   \
    CIPHER(128, shark128_encrypt##suffix, cpu) \
    CIPHER(128, shark128_decrypt##suffix, cpu)

#define SBOXES(suffix, cpu)     \
    SBOX(aes_sbox##suffix, cpu) \
    SBOX(aes_inverse_sbox##suffix, cpu)

INIT(64)
INIT(128)
PRODUCTS_AND_CIPHERS(, ANY)
PRODUCTS_AND_CIPHERS(_table_var, ANY)
PRODUCTS_AND_CIPHERS(_broadcast_portable, ANY)
PRODUCTS_AND_CIPHERS(_shuffle_portable, ANY)
SBOXES(, ANY)
SBOXES(_table_var, ANY)
SBOXES(_bitsliced, ANY)

#if CHAR2_X86_64
PRODUCTS(_shuffle_table_var, SSSE3)
PRODUCTS_AND_CIPHERS(_broadcast_ssse3, SSSE3)
PRODUCTS_AND_CIPHERS(_shuffle_ssse3, SSSE3)
PRODUCTS_AND_CIPHERS(_broadcast_avx2, AVX2)
PRODUCTS_AND_CIPHERS(_shuffle_avx2, AVX2)
SBOXES(_shuffle_ssse3, SSSE3)
SBOXES(_shuffle_avx2, AVX2)
#endif
