/* A public counter is reduced by a public key length next to secret data.
 * Searching the disassembly for div flags it; no operand is secret.
 * Written for this corpus. */
#include <ctaudit.h>
__attribute__((noinline)) static void safe(uint8_t *dst, const uint8_t *key, unsigned keylen) {
    for (unsigned i = 0; i < 16; i++) dst[i] = key[i % keylen] ^ 0x5c;
}
CT_TARGET(clean) {
    uint8_t key[16], len, out[16];
    ct_secret(key, sizeof key);
    ct_public(&len, 1);
    CT_RUN(safe(out, key, 1 + (len & 15)));
    ct_output(out, sizeof out);
}
