/* A key-dependent loop runs only when a public 32-bit counter is all ones.
 * A run on random public input almost never reaches it.
 * Written for this corpus. */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static uint32_t bad(uint32_t counter, uint32_t key) {
    if (counter != 0xffffffff) return counter ^ key;
    uint32_t ones = 0;
    while (key) {
        ones++;
        key = (uint32_t)hide(key & (key - 1));
    } /* LEAK */
    return ones;
}
__attribute__((noinline)) static uint32_t good(uint32_t counter, uint32_t key) {
    if (counter != 0xffffffff) return counter ^ key;
    uint32_t ones = 0;
    for (int i = 0; i < 32; i++) ones += (uint32_t)hide(key >> i & 1);
    return ones;
}
CT_TARGET(leaky) {
    uint32_t counter, key, out[1];
    ct_public(&counter, sizeof counter);
    ct_secret(&key, sizeof key);
    CT_RUN(out[0] = bad(counter, key));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint32_t counter, key, out[1];
    ct_public(&counter, sizeof counter);
    ct_secret(&key, sizeof key);
    CT_RUN(out[0] = good(counter, key));
    ct_output(out, sizeof out);
}
