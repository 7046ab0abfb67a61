/* A table AES is caught, and its bitsliced twin proved:  ctaudit check bearssl.c -- -lbearssl */
#include <bearssl/bearssl.h>
#include <ctaudit.h>

#define AES_TARGET(variant)                                                    \
    CT_TARGET(aes_##variant) {                                                 \
        uint8_t key[16], iv[16] = {0}, block[16];                              \
        br_aes_##variant##_cbcenc_keys keys;                                   \
        ct_secret(key, sizeof key);                                            \
        ct_public(block, sizeof block);                                        \
        CT_RUN(br_aes_##variant##_cbcenc_init(&keys, key, sizeof key);         \
               br_aes_##variant##_cbcenc_run(&keys, iv, block, sizeof block)); \
        ct_output(block, sizeof block);                                        \
    }

AES_TARGET(big)
AES_TARGET(ct64)
