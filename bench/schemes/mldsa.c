/* mldsa-native, with no declassification but its own. */
#include <ctaudit.h>

/* These are for ML-DSA-65. */
int mldsa_keypair(uint8_t *public_key, uint8_t *secret_key);
int mldsa_signature(uint8_t *signature, size_t *size, const uint8_t *message, size_t message_size,
                    const uint8_t *context, size_t context_size, const uint8_t *secret_key);

static uint8_t public_key[1952], secret_key[4032];
static uint8_t signature[3309], message[59];

int randombytes(uint8_t *bytes, size_t size) {
    ct_random(bytes, size);
    return 0;
}

CT_TARGET(mldsa_keypair) {
    int status = 0;
    CT_RUN(status = mldsa_keypair(public_key, secret_key));
    ct_output(&status, sizeof status);
    ct_output(public_key, sizeof public_key);
}

CT_TARGET(mldsa_sign) {
    int status = 0;
    size_t size = 0;
    ct_secret(secret_key, sizeof secret_key);
    ct_public(message, sizeof message);
    CT_RUN(status =
               mldsa_signature(signature, &size, message, sizeof message, NULL, 0, secret_key));
    ct_output(&status, sizeof status);
    ct_output(signature, sizeof signature);
}
