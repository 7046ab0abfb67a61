/* A prebuilt library, proved as it ships:  ctaudit check libsodium.c -- -lsodium */
#include <ctaudit.h>
#include <sodium.h>

CT_TARGET(chacha20_poly1305) {
    uint8_t key[32], nonce[12], ad[13], message[600], sealed[600 + 16];
    ct_require(sodium_init() >= 0);
    ct_secret(key, sizeof key);
    ct_secret(message, sizeof message);
    ct_public(nonce, sizeof nonce);
    ct_public(ad, sizeof ad);
    CT_RUN(crypto_aead_chacha20poly1305_ietf_encrypt(sealed, NULL, message, sizeof message, ad,
                                                     sizeof ad, NULL, nonce, key));
    ct_output(sealed, sizeof sealed);
}

CT_TARGET(x25519) {
    uint8_t scalar[32], point[32], shared[32];
    int status = 0;
    ct_require(sodium_init() >= 0);
    ct_secret(scalar, sizeof scalar);
    ct_public(point, sizeof point);
    CT_RUN(status = crypto_scalarmult_curve25519(shared, scalar, point));
    ct_output(shared, sizeof shared);
    ct_output(&status, sizeof status);
}
