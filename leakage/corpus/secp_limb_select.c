/* A table is scanned with a masked copy of five limbs, keyed on index == secret.
 * clang can turn the masks back into a choice of pointer or into a jump.
 * After the report at
 * https://github.com/bitcoin-core/secp256k1/pull/1257 */
#include <ctaudit.h>
static inline void take(uint64_t *dst, const uint64_t *src, int yes) {
    uint64_t keep = (uint64_t)yes - 1, pull = ~keep;
    for (int k = 0; k < 5; k++) dst[k] = (dst[k] & keep) | (src[k] & pull); /* LEAK */
}
__attribute__((noinline)) static void bad(uint64_t *dst, const uint64_t *rows, unsigned want) {
    for (unsigned r = 0; r < 8; r++) take(dst, rows + 5 * r, r == want);
}
__attribute__((noinline)) static void good(uint64_t *dst, const uint64_t *rows, unsigned want) {
    for (unsigned r = 0; r < 8; r++) {
        volatile int opaque = r == want;
        uint64_t keep = (uint64_t)opaque - 1;
        for (int k = 0; k < 5; k++) dst[k] = (dst[k] & keep) | (rows[5 * r + k] & ~keep);
    }
}
CT_TARGET(leaky) {
    uint64_t rows[40], out[5] = {0};
    uint8_t want;
    ct_public(rows, sizeof rows);
    ct_secret(&want, 1);
    CT_RUN(bad(out, rows, want & 7));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint64_t rows[40], out[5] = {0};
    uint8_t want;
    ct_public(rows, sizeof rows);
    ct_secret(&want, 1);
    CT_RUN(good(out, rows, want & 7));
    ct_output(out, sizeof out);
}
