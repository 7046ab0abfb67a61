/* Each double-and-add step is masked, but the loop ends with the top set bit of the nonce.
 * The group is addition modulo 2^64; the twin always runs the full width.
 * After the report at
 * https://minerva.crocs.fi.muni.cz/ */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static uint64_t bad(uint64_t point, uint32_t nonce) {
    uint64_t acc = 0;
    for (; nonce != 0; nonce >>= 1) { /* LEAK */
        acc += point & (0 - hide(nonce & 1));
        point += point;
    }
    return acc;
}
__attribute__((noinline)) static uint64_t good(uint64_t point, uint32_t nonce) {
    uint64_t acc = 0;
    for (int i = 0; i < 32; i++, nonce >>= 1) {
        acc += point & (0 - hide(nonce & 1));
        point += point;
    }
    return acc;
}
CT_TARGET(leaky) {
    uint64_t point, out[1];
    uint32_t nonce;
    ct_public(&point, sizeof point);
    ct_secret(&nonce, sizeof nonce);
    CT_RUN(out[0] = bad(point, nonce));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint64_t point, out[1];
    uint32_t nonce;
    ct_public(&point, sizeof point);
    ct_secret(&nonce, sizeof nonce);
    CT_RUN(out[0] = good(point, nonce));
    ct_output(out, sizeof out);
}
