/* Each secret message bit is widened to a mask that picks 0 or 1665; the source has no branch.
 * Newer clang sees a bit test and emits a conditional jump.
 * After the report at
 * https://github.com/PQClean/PQClean/issues/556 */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static void bad(int16_t *coef, const uint8_t *msg) {
    for (unsigned byte = 0; byte < 8; byte++)
        for (unsigned bit = 0; bit < 8; bit++) {
            int16_t all = -(int16_t)((msg[byte] >> bit) & 1);
            coef[8 * byte + bit] = all & 1665; /* LEAK */
        }
}
__attribute__((noinline)) static void good(int16_t *coef, const uint8_t *msg) {
    for (unsigned byte = 0; byte < 8; byte++)
        for (unsigned bit = 0; bit < 8; bit++)
            coef[8 * byte + bit] = (0 - hide((msg[byte] >> bit) & 1)) & 1665;
}
CT_TARGET(leaky) {
    uint8_t msg[8];
    int16_t out[64];
    ct_secret(msg, sizeof msg);
    CT_RUN(bad(out, msg));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint8_t msg[8];
    int16_t out[64];
    ct_secret(msg, sizeof msg);
    CT_RUN(good(out, msg));
    ct_output(out, sizeof out);
}
