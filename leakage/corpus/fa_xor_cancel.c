/* A public byte is masked with a secret pad, stored, unmasked and used as an index.
 * The pad cancels, which taint tracking cannot know.
 * Written for this corpus. */
#include <ctaudit.h>
__attribute__((noinline)) static uint8_t safe(const uint8_t *table, uint8_t index, uint8_t pad) {
    volatile uint8_t stored = index ^ pad;
    return table[(uint8_t)(stored ^ pad)];
}
CT_TARGET(clean) {
    uint8_t table[256], index, pad, out[1];
    ct_public(table, sizeof table);
    ct_public(&index, 1);
    ct_secret(&pad, 1);
    CT_RUN(out[0] = safe(table, index, pad));
    ct_output(out, sizeof out);
}
