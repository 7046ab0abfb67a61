/* A cache-warming read uses a secret index and throws the value away.
 * The CPU performs the load; a binary translator may drop it as dead.
 * Written for this corpus. */
#include <ctaudit.h>
__attribute__((noinline)) static uint32_t bad(const volatile uint8_t *table, const uint8_t *key) {
    (void)table[key[0]]; /* LEAK */
    return key[1] * 3u;
}
__attribute__((noinline)) static uint32_t good(const volatile uint8_t *table, const uint8_t *key) {
    for (int line = 0; line < 256; line += 64) (void)table[line];
    return key[1] * 3u;
}
CT_TARGET(leaky) {
    uint8_t table[256], key[2];
    uint32_t out[1];
    ct_public(table, sizeof table);
    ct_secret(key, sizeof key);
    CT_RUN(out[0] = bad(table, key));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint8_t table[256], key[2];
    uint32_t out[1];
    ct_public(table, sizeof table);
    ct_secret(key, sizeof key);
    CT_RUN(out[0] = good(table, key));
    ct_output(out, sizeof out);
}
