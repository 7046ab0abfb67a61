/* A masked table scan is preceded by a prefetch of the row that the secret names.
 * The prefetch moves a cache line but loads no value.
 * Written for this corpus. */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
static inline uint64_t scan(const uint64_t *rows, uint64_t want) {
    uint64_t r = 0;
    for (uint64_t k = 0; k < 8; k++) r |= rows[8 * k] & hide(0 - ((hide(k ^ want) - 1) >> 63));
    return r;
}
__attribute__((noinline)) static uint64_t bad(const uint64_t *rows, uint64_t want) {
    __builtin_prefetch(rows + 8 * want); /* LEAK */
    return scan(rows, want);
}
__attribute__((noinline)) static uint64_t good(const uint64_t *rows, uint64_t want) {
    return scan(rows, want);
}
CT_TARGET(leaky) {
    uint64_t rows[64], out[1];
    uint8_t want;
    ct_public(rows, sizeof rows);
    ct_secret(&want, 1);
    CT_RUN(out[0] = bad(rows, want & 7));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint64_t rows[64], out[1];
    uint8_t want;
    ct_public(rows, sizeof rows);
    ct_secret(&want, 1);
    CT_RUN(out[0] = good(rows, want & 7));
    ct_output(out, sizeof out);
}
