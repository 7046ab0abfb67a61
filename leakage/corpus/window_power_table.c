/* Windowed exponentiation fetches a precomputed power by secret exponent digit.
 * The table fits one 64-byte cache line, so a line-granular leakage model would pass it.
 * After the report at
 * https://github.com/Mbed-TLS/mbedtls-docs/blob/main/security-advisories/mbedtls-security-advisory-2021-07-1.md
 */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static uint32_t bad(const uint32_t *power, uint32_t e) {
    uint32_t r = 1;
    for (int s = 12; s >= 0; s -= 4) {
        r *= r;
        r *= r;
        r *= r;
        r *= r;
        r *= power[e >> s & 15] | 1; /* LEAK */
    }
    return r;
}
__attribute__((noinline)) static uint32_t good(const uint32_t *power, uint32_t e) {
    uint32_t r = 1;
    for (int s = 12; s >= 0; s -= 4) {
        uint32_t p = 0;
        for (uint64_t k = 0; k < 16; k++)
            p |= power[k] & (uint32_t)((hide(k ^ (e >> s & 15)) - 1) >> 32);
        r *= r;
        r *= r;
        r *= r;
        r *= r;
        r *= p | 1;
    }
    return r;
}
CT_TARGET(leaky) {
    _Alignas(64) uint32_t power[16];
    uint16_t e;
    uint32_t out[1];
    ct_public(power, sizeof power);
    ct_secret(&e, sizeof e);
    CT_RUN(out[0] = bad(power, e));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    _Alignas(64) uint32_t power[16];
    uint16_t e;
    uint32_t out[1];
    ct_public(power, sizeof power);
    ct_secret(&e, sizeof e);
    CT_RUN(out[0] = good(power, e));
    ct_output(out, sizeof out);
}
