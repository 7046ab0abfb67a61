/* All 16 table rows are read and masked against a secret nibble; the source has no branch.
 * clang forms selects and its x86 cmov conversion pass makes them jumps.
 * After the report at
 * https://github.com/open-quantum-safe/liboqs/issues/2402 */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static uint64_t bad(const uint64_t *row, uint64_t word) {
    uint64_t acc = 0;
    for (int shift = 0; shift < 16; shift += 4) {
        uint64_t nib = (word >> shift) & 15, hit = 0;
        for (uint64_t r = 0; r < 16; r++) {
            uint64_t gap = nib - r;
            hit ^= row[r] & (((gap | (0 - gap)) >> 63) - 1); /* LEAK */
        }
        acc ^= hit << shift;
    }
    return acc;
}
__attribute__((noinline)) static uint64_t good(const uint64_t *row, uint64_t word) {
    uint64_t acc = 0;
    for (int shift = 0; shift < 16; shift += 4)
        for (uint64_t r = 0; r < 16; r++)
            acc ^= (row[r] & hide(0 - ((hide(((word >> shift) & 15) ^ r) - 1) >> 63))) << shift;
    return acc;
}
CT_TARGET(leaky) {
    uint64_t row[16], word, out[1];
    ct_public(row, sizeof row);
    ct_secret(&word, sizeof word);
    CT_RUN(out[0] = bad(row, word));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint64_t row[16], word, out[1];
    ct_public(row, sizeof row);
    ct_secret(&word, sizeof word);
    CT_RUN(out[0] = good(row, word));
    ct_output(out, sizeof out);
}
