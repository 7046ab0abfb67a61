/* OpenSSL as it is installed. */
#include <ctaudit.h>
#include <openssl/evp.h>

CT_TARGET(openssl_x25519) {
    uint8_t key[32] = {0}, point[32] = {9}, shared[32];
    size_t size = sizeof shared;
    EVP_PKEY *peer = EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, point, sizeof point);
    ct_secret(key, sizeof key);
    EVP_PKEY *own = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, key, sizeof key);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(own, NULL);
    ct_require(EVP_PKEY_derive_init(context) > 0 && EVP_PKEY_derive_set_peer(context, peer) > 0);
    CT_RUN(EVP_PKEY_derive(context, shared, &size));
    ct_output(shared, sizeof shared);
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(own);
    EVP_PKEY_free(peer);
}
