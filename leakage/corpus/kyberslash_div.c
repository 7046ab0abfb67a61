/* A secret coefficient is rounded to one bit by dividing by the constant 3329.
 * Some builds keep a real div instruction, whose latency follows its operands.
 * After the report at
 * https://github.com/mupq/pqm4/issues/319 */
#include <ctaudit.h>
__attribute__((noinline)) static void bad(uint8_t *bits, const uint16_t *coef) {
    for (int i = 0; i < 8; i++) {
        uint32_t scaled = 2u * (coef[i] & 0xfff) + 1664;
        bits[i] = (scaled / 3329) & 1; /* LEAK */
    }
}
__attribute__((noinline)) static void good(uint8_t *bits, const uint16_t *coef) {
    for (int i = 0; i < 8; i++) {
        uint64_t scaled = 2u * (coef[i] & 0xfff) + 1664;
        bits[i] = (scaled * 1290168 >> 32) & 1;
    }
}
CT_TARGET(leaky) {
    uint16_t coef[8];
    uint8_t out[8];
    ct_secret(coef, sizeof coef);
    CT_RUN(bad(out, coef));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint16_t coef[8];
    uint8_t out[8];
    ct_secret(coef, sizeof coef);
    CT_RUN(good(out, coef));
    ct_output(out, sizeof out);
}
