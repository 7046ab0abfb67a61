/* A secret is passed to and returned from a function by value, with plain arithmetic only.
 * MemorySanitizer from clang 16 on reports this unless its argument checks are turned off.
 * After the report at
 * https://github.com/bitcoin-core/secp256k1/issues/1516 */
#include <ctaudit.h>
__attribute__((noinline)) static uint32_t stir(uint32_t v) {
    return (v << 7 | v >> 25) + 0x1234567;
}
__attribute__((noinline)) static uint32_t safe(const uint32_t *key) {
    return stir(key[0]) ^ stir(key[1]);
}
CT_TARGET(clean) {
    uint32_t key[2], out[1];
    ct_secret(key, sizeof key);
    CT_RUN(out[0] = safe(key));
    ct_output(out, sizeof out);
}
