/* Binary exponentiation multiplies only when the secret exponent bit is set.
 * The twin always multiplies and keeps the wanted product with a mask.
 * Written for this corpus. */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static uint64_t mul(uint64_t a,
                                              uint64_t b) { /* modulo 2^31 - 1, not fully reduced */
    uint64_t p = a * b;
    p = (p & 0x7fffffff) + (p >> 31);
    return (p & 0x7fffffff) + (p >> 31);
}
__attribute__((noinline)) static uint64_t bad(uint64_t base, uint32_t e) {
    uint64_t r = 1;
    for (int i = 15; i >= 0; i--) {
        r = mul(r, r);
        if (e >> i & 1) r = mul(r, base); /* LEAK */
    }
    return r;
}
__attribute__((noinline)) static uint64_t good(uint64_t base, uint32_t e) {
    uint64_t r = 1;
    for (int i = 15; i >= 0; i--) {
        r = mul(r, r);
        r ^= (r ^ mul(r, base)) & (0 - hide(e >> i & 1));
    }
    return r;
}
CT_TARGET(leaky) {
    uint32_t base;
    uint16_t e;
    uint64_t out[1];
    ct_public(&base, sizeof base);
    ct_secret(&e, sizeof e);
    CT_RUN(out[0] = bad(base >> 1, e));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint32_t base;
    uint16_t e;
    uint64_t out[1];
    ct_public(&base, sizeof base);
    ct_secret(&e, sizeof e);
    CT_RUN(out[0] = good(base >> 1, e));
    ct_output(out, sizeof out);
}
