/* A conditional move is written with the ?: operator on a secret flag.
 * Whether it ends up as cmov or as a jump is left to the compiler.
 * After the report at
 * https://github.com/trezor/trezor-firmware/pull/4428 */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static void bad(uint64_t *dst, const uint64_t *src, uint64_t flag) {
    for (int i = 0; i < 4; i++) {
        uint64_t old = dst[i], fresh = src[i];
        dst[i] = flag ? fresh : old; /* LEAK */
    }
}
__attribute__((noinline)) static void good(uint64_t *dst, const uint64_t *src, uint64_t flag) {
    uint64_t all = hide(0 - flag);
    for (int i = 0; i < 4; i++) dst[i] ^= (dst[i] ^ src[i]) & all;
}
CT_TARGET(leaky) {
    uint64_t out[4], src[4];
    uint8_t flag;
    ct_public(out, sizeof out);
    ct_public(src, sizeof src);
    ct_secret(&flag, 1);
    CT_RUN(bad(out, src, flag & 1));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint64_t out[4], src[4];
    uint8_t flag;
    ct_public(out, sizeof out);
    ct_public(src, sizeof src);
    ct_secret(&flag, 1);
    CT_RUN(good(out, src, flag & 1));
    ct_output(out, sizeof out);
}
