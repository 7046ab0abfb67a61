/* The signature schemes as a table, for the tests and the benchmark. */
#ifndef CHAR2_TESTS_HFE_SUPPORT_H
#define CHAR2_TESTS_HFE_SUPPORT_H

#include "conditions.h"

#include <char2/hfe.h>

enum { MAX_SECRET_KEY = 32, MAX_SIGNATURE = CHAR2_GUI448_SIGNATURE_BYTES };

typedef struct {
    const char *name;
    char2_hfe_set id;
    size_t pk_size, sk_size, sig_size;
    char2_hfe_keypair_fn *keypair;
    char2_hfe_keypair_derand_fn *keypair_derand;
    char2_hfe_public_key_fn *public_key;
    char2_hfe_signature_fn *signature;
    char2_hfe_signature_derand_fn *signature_derand;
    char2_hfe_verify_fn *verify;
} scheme;

#define SCHEME(name, NAME)            \
    {#name,                           \
     CHAR2_##NAME,                    \
     CHAR2_##NAME##_PUBLIC_KEY_BYTES, \
     CHAR2_##NAME##_SECRET_KEY_BYTES, \
     CHAR2_##NAME##_SIGNATURE_BYTES,  \
     char2_##name##_keypair,          \
     char2_##name##_keypair_derand,   \
     char2_##name##_public_key,       \
     char2_##name##_signature,        \
     char2_##name##_signature_derand, \
     char2_##name##_verify},

static const scheme schemes[CHAR2_HFE_SET_COUNT] = {CHAR2_HFE_EACH_SET(SCHEME)};

#endif
