/* A bounds check tests a secret value that a multiply-and-shift already put below 3329.
 * The jump goes the same way for every secret.
 * Written for this corpus. */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static uint32_t safe(uint32_t word) {
    uint64_t coef = hide((uint64_t)word * 3329 >> 32);
    if (coef >= 3329) __builtin_trap();
    return (uint32_t)coef;
}
CT_TARGET(clean) {
    uint32_t word, out[1];
    ct_secret(&word, sizeof word);
    CT_RUN(out[0] = safe(word));
    ct_output(out, sizeof out);
}
