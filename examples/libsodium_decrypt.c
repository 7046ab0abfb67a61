/* libsodium branches on whether a tag is valid, which is public by design. To accept that:
 *     ctaudit check libsodium_decrypt.c --pkg-config libsodium --json results.json
 *     ctaudit accept results.json --status public --reason "the caller learns the verdict" */
#include <ctaudit.h>
#include <sodium.h>

CT_TARGET(chacha20_poly1305_decrypt) {
    uint8_t key[32], nonce[12], message[64], sealed[64 + 16];
    int status = 0;
    ct_require(sodium_init() >= 0);
    ct_secret(key, sizeof key);
    ct_secret(message, sizeof message);
    ct_public(nonce, sizeof nonce);
    crypto_aead_chacha20poly1305_ietf_encrypt(sealed, NULL, message, sizeof message, NULL, 0, NULL,
                                              nonce, key);
    ct_declassify(sealed, sizeof sealed);
    CT_RUN(status = crypto_aead_chacha20poly1305_ietf_decrypt(message, NULL, NULL, sealed,
                                                              sizeof sealed, NULL, 0, nonce, key));
    ct_output(&status, sizeof status);
}
