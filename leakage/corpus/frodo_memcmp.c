/* A secret re-encryption is compared with the received ciphertext by the C library memcmp.
 * The early exit sits inside libc, not in the file under test.
 * After the report at
 * https://groups.google.com/a/list.nist.gov/g/pqc-forum/c/bKANj2y1DTc/m/nxzExONbGAAJ */
#include <ctaudit.h>
#include <string.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static int bad(const uint8_t *mine, const uint8_t *theirs) {
    return memcmp(mine, theirs, 96) != 0; /* LEAK */
}
__attribute__((noinline)) static int good(const uint8_t *mine, const uint8_t *theirs) {
    uint64_t diff = 0;
    for (int i = 0; i < 96; i++) diff = hide(diff | (mine[i] ^ theirs[i]));
    return (int)((0 - diff) >> 63);
}
CT_TARGET(leaky) {
    uint8_t mine[96], theirs[96];
    int out[1];
    ct_secret(mine, sizeof mine);
    ct_public(theirs, sizeof theirs);
    CT_RUN(out[0] = bad(mine, theirs));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint8_t mine[96], theirs[96];
    int out[1];
    ct_secret(mine, sizeof mine);
    ct_public(theirs, sizeof theirs);
    CT_RUN(out[0] = good(mine, theirs));
    ct_output(out, sizeof out);
}
