/* What the ICEPOLE tests share: the variants, random cases and the specification's answers. */
#ifndef CHAR2_TESTS_ICEPOLE_SUPPORT_H
#define CHAR2_TESTS_ICEPOLE_SUPPORT_H

#include "../../proofs/spec/icepole.h"
#include "conditions.h"

#include <char2/icepole.h>

enum { TAG = 16, MAX_INPUT = 2048, MAX_SEALED = MAX_INPUT + 128 };

typedef struct {
    const char *name;
    char2_icepole_encrypt_fn *encrypt;
    char2_icepole_decrypt_fn *decrypt;
    const spec_icepole_variant *spec;
    size_t streams;
    char2_icepole_variant id; /* Only with one stream. */
} cipher;

#define FUNCTIONS(name) #name, char2_##name##_encrypt, char2_##name##_decrypt

static const cipher ciphers[] = {
    {FUNCTIONS(icepole128), &spec_icepole128, 1, CHAR2_ICEPOLE128},
    {FUNCTIONS(icepole128a), &spec_icepole128a, 1, CHAR2_ICEPOLE128A},
    {FUNCTIONS(icepole256a), &spec_icepole256a, 1, CHAR2_ICEPOLE256A},
    {FUNCTIONS(icepole128v2), &spec_icepole128v2, 1, CHAR2_ICEPOLE128V2},
    {FUNCTIONS(icepole128av2), &spec_icepole128av2, 1, CHAR2_ICEPOLE128AV2},
    {FUNCTIONS(icepole256av2), &spec_icepole256av2, 1, CHAR2_ICEPOLE256AV2},
    {FUNCTIONS(icepole128a_parallel), &spec_icepole128av2, .streams = 4},
    {FUNCTIONS(icepole256a_parallel), &spec_icepole256av2, .streams = 4},
};

typedef struct {
    const cipher *cipher;
    uint8_t key[32], nonce[16], nsec[16], ad[MAX_INPUT], message[MAX_INPUT], sealed[MAX_SEALED];
    size_t ad_size, size, sealed_size;
} example;

/* The end of a CHECK that names the example. */
#define WHICH(e) "%s, %zu bytes of AD, %zu of message", (e)->cipher->name, (e)->ad_size, (e)->size

static inline void seal_by_spec(example *e) {
    const spec_icepole_variant *spec = e->cipher->spec;
    const spec_icepole_segment input = {e->ad, e->message, e->ad_size, e->size};
    if (e->cipher->streams == 1)
        spec_icepole_encrypt(spec, e->sealed, &input, 1, e->nsec, e->nonce, e->key);
    else
        spec_icepole_encrypt_parallel(spec, e->sealed, &input, e->nonce, e->key);
    e->sealed_size = spec->nsec + e->size + TAG;
}

static inline void random_example(example *e, test_rng *rng, const cipher *c, size_t ad_size,
                                  size_t size) {
    *e = (example){.cipher = c, .ad_size = ad_size, .size = size};
    random_bytes(rng, e->key, sizeof e->key);
    random_bytes(rng, e->nonce, sizeof e->nonce);
    random_bytes(rng, e->nsec, sizeof e->nsec);
    random_bytes(rng, e->ad, ad_size);
    random_bytes(rng, e->message, size);
    seal_by_spec(e);
}

/* Encrypts and decrypts in one call each, apart and in place, and compares with e->sealed. */
static inline void check_one_shot(const example *e) {
    static const uint8_t zeros[MAX_SEALED];
    const cipher *c = e->cipher;
    uint8_t *key = exact_copy(e->key, c->spec->key), *nonce = exact_copy(e->nonce, c->spec->nonce);
    uint8_t *ad = exact_copy(e->ad, e->ad_size);
    for (int in_place = 0; in_place < 2; in_place++) {
        uint8_t *nsec = exact_copy(e->nsec, c->spec->nsec),
                *sealed = exact_copy(zeros, e->sealed_size);
        CHECK(sealed != NULL, WHICH(e));
        uint8_t *m =
            in_place ? memcpy(sealed, e->message, e->size) : exact_copy(e->message, e->size);
        unsigned long long size = 1;
        CHECK(c->encrypt(sealed, &size, m, e->size, ad, e->ad_size, nsec, nonce, key) == 0,
              WHICH(e));
        CHECK(size == e->sealed_size && same(sealed, e->sealed, size), WHICH(e));
        if (!in_place) char2_wipe(m, e->size);
        char2_wipe(nsec, c->spec->nsec);
        CHECK(c->decrypt(m, &size, nsec, sealed, size, ad, e->ad_size, nonce, key) == 0, WHICH(e));
        CHECK(size == e->size && same(m, e->message, size) && same(nsec, e->nsec, c->spec->nsec),
              WHICH(e));
        if (!in_place) free(m);
        free(sealed);
        free(nsec);
    }
    free(key);
    free(nonce);
    free(ad);
}

/* Decrypts that many bytes of e->sealed, which must fail and leave only zeros. */
static inline void check_rejected(const example *e, size_t sealed_size) {
    const size_t nsec_size = e->cipher->spec->nsec, overhead = nsec_size + TAG;
    const size_t size = sealed_size < overhead ? 0 : sealed_size - overhead;
    uint8_t *sealed = exact_copy(e->sealed, sealed_size), *nsec = exact_copy(e->nsec, nsec_size);
    uint8_t *m = random_block(&(test_rng){size}, size);
    unsigned long long mlen = 1;
    CHECK(e->cipher->decrypt(m, &mlen, nsec, sealed, sealed_size, e->ad, e->ad_size, e->nonce,
                             e->key) == CHAR2_ICEPOLE_REJECTED,
          WHICH(e));
    CHECK(mlen == 0 && is_zero(m, size) && is_zero(nsec, nsec_size), WHICH(e));
    free(sealed);
    free(nsec);
    free(m);
}

#endif
