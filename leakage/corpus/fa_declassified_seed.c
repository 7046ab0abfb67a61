/* Rejection sampling runs on a seed that is derived from the key and then published.
 * It is clean only if the tool honours ct_declassify inside the code under test.
 * After the report at
 * https://github.com/PQClean/PQClean/pull/352 */
#include <ctaudit.h>
__attribute__((noinline)) static uint32_t safe(uint64_t key) {
    uint64_t seed = (key ^ key >> 29) * 0x9e3779b97f4a7c15u;
    ct_declassify(&seed, sizeof seed);
    for (int i = 0; i < 5; i++, seed >>= 12)
        if ((seed & 0xfff) < 1000) return seed & 0xfff;
    return 0;
}
CT_TARGET(clean) {
    uint64_t key;
    uint32_t out[1];
    ct_secret(&key, sizeof key);
    CT_RUN(out[0] = safe(key));
    ct_output(out, sizeof out);
}
