/* PQClean's HQC-128, which has no marks of its own. */
#include <ctaudit.h>

int PQCLEAN_HQC128_CLEAN_crypto_kem_dec(uint8_t *shared, const uint8_t *ciphertext,
                                        const uint8_t *secret_key);

CT_TARGET(hqc_decapsulate) {
    static uint8_t secret_key[2305], ciphertext[4433], shared[64];
    ct_secret(secret_key, sizeof secret_key);
    ct_public(ciphertext, sizeof ciphertext);
    CT_RUN(PQCLEAN_HQC128_CLEAN_crypto_kem_dec(shared, ciphertext, secret_key));
    ct_output(shared, sizeof shared);
}
