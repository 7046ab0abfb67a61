/* ICEPOLE's permutations and ciphers equal spec/icepole.c. A claim is named after its function. */
#include "spec/icepole.h"
#include "../leakage/cpu.h"

#include <string.h>

enum { TAG = 16, NSEC = 16, LONGEST = 4 * 128 + 1 };

/* In the ciphers' claims, the proved permutation stands in for the specification's. */
CT_STAND_IN(char2_icepole_permute, spec_icepole_permute, 2, 0)

#define PERMUTATION(suffix, streams, cpu)                                    \
    CT_TARGET_EACH(icepole_permute##suffix, rounds, 6, 12) {                 \
        static uint64_t fast[20][streams], expected[20][streams], state[20]; \
        NEEDS_##cpu;                                                         \
        ct_secret(fast, sizeof fast);                                        \
        for (int j = 0; j < streams; j++) {                                  \
            for (int i = 0; i < 20; i++) state[i] = fast[i][j];              \
            spec_icepole_permute(state, (unsigned)rounds);                   \
            for (int i = 0; i < 20; i++) expected[i][j] = state[i];          \
        }                                                                    \
        char2_icepole_permute##suffix((uint64_t *)fast, (unsigned)rounds);   \
        ct_equal(fast, expected, sizeof fast);                               \
    }

PERMUTATION(, 1, ANY)
PERMUTATION(_scalar, 1, ANY)
PERMUTATION(_table_var, 1, ANY)
PERMUTATION(_x4, 4, ANY)
ON_X86(PERMUTATION(_avx2, 1, AVX2))
ON_X86(PERMUTATION(_x4_avx2, 4, AVX2))

static uint8_t key[32], nonce[16], nsec[NSEC], ad[LONGEST], message[LONGEST];

/* All that a call gives back, so that one claim covers it. */
typedef struct {
    unsigned long long length;
    int64_t status;
    uint8_t nsec[NSEC], bytes[NSEC + LONGEST + 2 * TAG + 7];
} outcome;

/* Draws every input, and seals `size` bytes each of associated data and message. */
static outcome spec_seal(const spec_icepole_variant *variant, int streams, size_t size) {
    const spec_icepole_segment segment = {ad, message, size, size};
    outcome sealed = {.length = variant->nsec + size + TAG};
    ct_secret(key, sizeof key);
    ct_secret(nsec, variant->nsec);
    ct_secret(message, size);
    ct_public(nonce, sizeof nonce);
    ct_public(ad, size);
    if (streams == 1)
        spec_icepole_encrypt(variant, sealed.bytes, &segment, 1, nsec, nonce, key);
    else
        spec_icepole_encrypt_parallel(variant, sealed.bytes, &segment, nonce, key);
    return sealed;
}

static void claim_encrypt(char2_icepole_encrypt_fn *encrypt, const spec_icepole_variant *variant,
                          int streams, size_t size) {
    outcome expected = spec_seal(variant, streams, size), fast = {0};
    fast.status = encrypt(fast.bytes, &fast.length, message, size, ad, size, nsec, nonce, key);
    ct_equal(&fast, &expected, sizeof fast);
}

/* Every input of this length is some message's ciphertext, followed by its tag plus some error.
 * With no error it must open; with any other it must give nothing but the rejection. */
static void claim_decrypt(char2_icepole_decrypt_fn *decrypt, const spec_icepole_variant *variant,
                          int streams, size_t size) {
    outcome sealed = spec_seal(variant, streams, size), expected = {0}, fast = {0};
    uint8_t error[TAG], any = 0;
    ct_public(error, sizeof error);
    for (size_t i = 0; i < TAG; i++) {
        sealed.bytes[sealed.length - TAG + i] ^= error[i];
        any |= error[i];
    }
    fast.status = decrypt(fast.bytes, &fast.length, fast.nsec, sealed.bytes, sealed.length, ad,
                          size, nonce, key);
    if (any) {
        expected.status = CHAR2_ICEPOLE_REJECTED;
    } else {
        expected.length = size;
        memcpy(expected.nsec, nsec, variant->nsec);
        memcpy(expected.bytes, message, size);
    }
    ct_equal(&fast, &expected, sizeof fast);
}

#define CIPHER(name, variant, streams, ...)                                    \
    CT_TARGET_EACH(name##_encrypt, size, __VA_ARGS__) {                        \
        claim_encrypt(char2_##name##_encrypt, &spec_##variant, streams, size); \
    }                                                                          \
    CT_TARGET_EACH(name##_decrypt, size, __VA_ARGS__) {                        \
        claim_decrypt(char2_##name##_decrypt, &spec_##variant, streams, size); \
    }

/* The variants share their code, so each block size has all its boundaries once. */
CIPHER(icepole128, icepole128, 1, 0, 129)
CIPHER(icepole128a, icepole128a, 1, 0, 1, 127, 128, 129, 257)
CIPHER(icepole256a, icepole256a, 1, 119, 120, 121)
CIPHER(icepole128v2, icepole128v2, 1, 129)
CIPHER(icepole128av2, icepole128av2, 1, 129)
CIPHER(icepole256av2, icepole256av2, 1, 121)
CIPHER(icepole128a_parallel, icepole128av2, 4, 13, 513)
CIPHER(icepole256a_parallel, icepole256av2, 4, 481)

/* Two segments, each fed in two pieces. */
CT_TARGET(icepole_incremental) {
    enum { FIRST = 5, SIZE = 140 };
    const spec_icepole_segment segments[] = {{ad, message, SIZE, SIZE}, {ad, message, SIZE, SIZE}};
    uint8_t expected[NSEC + 2 * (SIZE + TAG)], fast[sizeof expected], *out = fast + NSEC;
    char2_icepole context;
    ct_secret(key, sizeof key);
    ct_secret(nsec, sizeof nsec);
    ct_secret(message, SIZE);
    ct_public(nonce, sizeof nonce);
    ct_public(ad, SIZE);
    spec_icepole_encrypt(&spec_icepole128, expected, segments, 2, nsec, nonce, key);
    char2_icepole_encrypt_init(&context, CHAR2_ICEPOLE128, fast, nsec, nonce, key);
    for (int segment = 0; segment < 2; segment++, out += SIZE + TAG) {
        char2_icepole_ad(&context, ad, FIRST);
        char2_icepole_ad(&context, ad + FIRST, SIZE - FIRST);
        char2_icepole_encrypt_update(&context, out, message, FIRST);
        char2_icepole_encrypt_update(&context, out + FIRST, message + FIRST, SIZE - FIRST);
        (segment ? char2_icepole_encrypt_final : char2_icepole_encrypt_segment)(&context,
                                                                                out + SIZE);
    }
    ct_equal(fast, expected, sizeof fast);
}
