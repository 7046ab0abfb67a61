/* The characters of a PEM private key index a 128-byte decoding table.
 * The twin computes the digit from range masks. Other characters give 0 in both.
 * After the report at
 * https://clouddefense.ai/cve/2021/CVE-2021-24115 */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
static uint8_t digit[128];
static void fill(void) {
    for (int i = 0; i < 26; i++) {
        digit['A' + i] = i;
        digit['a' + i] = 26 + i;
        digit['0' + i % 10] = 52 + i % 10;
    }
    digit['+'] = 62;
    digit['/'] = 63;
}
__attribute__((noinline)) static void bad(uint8_t *val, const uint8_t *text) {
    for (int i = 0; i < 8; i++) val[i] = digit[text[i] & 127]; /* LEAK */
}
static inline uint64_t span(uint64_t c, uint64_t lo, uint64_t hi, uint64_t first) {
    return (c - lo + first) & hide((((c - lo) | (hi - c)) >> 63) - 1);
}
__attribute__((noinline)) static void good(uint8_t *val, const uint8_t *text) {
    for (int i = 0; i < 8; i++) {
        uint64_t c = text[i] & 127;
        val[i] = span(c, 'A', 'Z', 0) | span(c, 'a', 'z', 26) | span(c, '0', '9', 52) |
                 span(c, '+', '+', 62) | span(c, '/', '/', 63);
    }
}
CT_TARGET(leaky) {
    uint8_t text[8], out[8];
    fill();
    ct_secret(text, sizeof text);
    CT_RUN(bad(out, text));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint8_t text[8], out[8];
    fill();
    ct_secret(text, sizeof text);
    CT_RUN(good(out, text));
    ct_output(out, sizeof out);
}
