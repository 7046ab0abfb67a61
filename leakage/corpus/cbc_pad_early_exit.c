/* PKCS#7 unpadding returns early when the last decrypted byte is not in 1..16 (CVE-2025-49087).
 * The rest of the check is masked; the twin folds the range test into the mask.
 * After the report at
 * https://github.com/Mbed-TLS/mbedtls-docs/blob/main/security-advisories/mbedtls-security-advisory-2025-06-5.md
 */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
static inline uint64_t mismatch(const uint8_t *blk, uint64_t pad) {
    uint64_t diff = 0;
    for (uint64_t i = 0; i < 16; i++)
        diff |= (blk[15 - i] ^ pad) & hide(0 - ((i - hide(pad)) >> 63));
    return (0 - hide(diff)) >> 63;
}
__attribute__((noinline)) static int bad(const uint8_t *blk) {
    uint64_t pad = blk[15];
    if (pad == 0 || pad > 16) return 1; /* LEAK */
    return (int)mismatch(blk, pad);
}
__attribute__((noinline)) static int good(const uint8_t *blk) {
    uint64_t pad = hide(blk[15]);
    return (int)(mismatch(blk, pad) | ((pad - 1) | (16 - pad)) >> 63);
}
CT_TARGET(leaky) {
    uint8_t blk[16];
    int out[1];
    ct_secret(blk, sizeof blk);
    CT_RUN(out[0] = bad(blk));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint8_t blk[16];
    int out[1];
    ct_secret(blk, sizeof blk);
    CT_RUN(out[0] = good(blk));
    ct_output(out, sizeof out);
}
