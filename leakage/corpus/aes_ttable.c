/* A first-round AES column: plaintext xor key indexes a 1 KiB word table.
 * The table holds arbitrary public words here; the twin reads every entry.
 * After the report at
 * https://github.com/wolfSSL/wolfssl/issues/559 */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
static uint32_t table[256];
__attribute__((noinline)) static uint32_t bad(const uint8_t *in, const uint8_t *key) {
    uint32_t col = 0;
    for (int i = 0; i < 2; i++) col = (col << 8 | col >> 24) ^ table[in[i] ^ key[i]]; /* LEAK */
    return col;
}
__attribute__((noinline)) static uint32_t good(const uint8_t *in, const uint8_t *key) {
    uint32_t col = 0;
    for (int i = 0; i < 2; i++) {
        col = col << 8 | col >> 24;
        for (uint64_t r = 0; r < 256; r++)
            col ^= table[r] & (uint32_t)((hide(r ^ in[i] ^ key[i]) - 1) >> 32);
    }
    return col;
}
CT_TARGET(leaky) {
    uint8_t in[2], key[2];
    uint32_t out[1];
    ct_public(table, sizeof table);
    ct_public(in, sizeof in);
    ct_secret(key, sizeof key);
    CT_RUN(out[0] = bad(in, key));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint8_t in[2], key[2];
    uint32_t out[1];
    ct_public(table, sizeof table);
    ct_public(in, sizeof in);
    ct_secret(key, sizeof key);
    CT_RUN(out[0] = good(in, key));
    ct_output(out, sizeof out);
}
