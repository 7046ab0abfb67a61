/* Long traces with no alarm, for prove_speed.py. */
#include <ctaudit.h>
#include <sodium.h>

/* BearSSL exports these, but declares them in a header that it does not install. */
uint32_t br_i31_ninv31(uint32_t x);
void br_i31_decode(uint32_t *x, const void *source, size_t size);
uint32_t br_i31_decode_mod(uint32_t *x, const void *source, size_t size, const uint32_t *modulus);
uint32_t br_i62_modpow_opt(uint32_t *x, const unsigned char *exponent, size_t size,
                           const uint32_t *modulus, uint32_t inverse, uint64_t *scratch,
                           size_t scratch_words);

enum { BYTES = 2048 / 8, WORDS = 2 + 2048 / 31, SCRATCH_WORDS = 20 * WORDS / 2 };

/* Checking this builds the program and runs each engine's controls. */
CT_TARGET(warm_up) {
    uint8_t key = 0;
    ct_secret(&key, sizeof key);
    CT_RUN(sodium_increment(&key, sizeof key));
}

/* The base, the exponent and all of the modulus but its length are secret, as in RSA with CRT. */
CT_TARGET_EACH(modpow, repeats, 1, 10) {
    uint8_t bytes[BYTES], exponent[BYTES];
    uint32_t x[WORDS], modulus[WORDS];
    uint64_t scratch[SCRATCH_WORDS];
    ct_secret(bytes, sizeof bytes);
    bytes[0] |= 0x80, bytes[BYTES - 1] |= 1;
    br_i31_decode(modulus, bytes, sizeof bytes);
    modulus[0] = 2048 / 31 << 5 | 2048 % 31;
    ct_secret(bytes, sizeof bytes);
    br_i31_decode_mod(x, bytes, BYTES - 1, modulus);
    ct_secret(exponent, sizeof exponent);
    uint32_t inverse = br_i31_ninv31(modulus[1]);
    CT_RUN(for (size_t i = 0; i < repeats; i++)
               br_i62_modpow_opt(x, exponent, BYTES, modulus, inverse, scratch, SCRATCH_WORDS));
    ct_output(x, sizeof x);
}

CT_TARGET_EACH(x25519, repeats, 1, 10) {
    uint8_t scalar[32], point[32];
    int status = 0;
    ct_require(sodium_init() >= 0);
    ct_secret(scalar, sizeof scalar);
    ct_public(point, sizeof point);
    CT_RUN(for (size_t i = 0; i < repeats; i++) status |= crypto_scalarmult(scalar, scalar, point));
    ct_output(scalar, sizeof scalar);
    ct_output(&status, sizeof status);
}
