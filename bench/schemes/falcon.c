/* PQClean's Falcon-512, which has no marks of its own. */
#include <ctaudit.h>

int PQCLEAN_FALCON512_CLEAN_crypto_sign_keypair(uint8_t *public_key, uint8_t *secret_key);
int PQCLEAN_FALCON512_CLEAN_crypto_sign_signature(uint8_t *signature, size_t *size,
                                                  const uint8_t *message, size_t message_size,
                                                  const uint8_t *secret_key);

static int has_key;

/* The key is made from fixed bytes, before any engine watches. */
int PQCLEAN_randombytes(uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)i;
    if (has_key) ct_random(bytes, size);
    return 0;
}

CT_TARGET(falcon_sign) {
    static uint8_t public_key[897], secret_key[1281], signature[752], message[32];
    size_t size = 0;
    if (!has_key) has_key = !PQCLEAN_FALCON512_CLEAN_crypto_sign_keypair(public_key, secret_key);
    ct_classify(secret_key + 1, sizeof secret_key - 1);
    ct_public(message, sizeof message);
    CT_RUN(PQCLEAN_FALCON512_CLEAN_crypto_sign_signature(signature, &size, message, sizeof message,
                                                         secret_key));
    ct_output(signature, sizeof signature);
}
