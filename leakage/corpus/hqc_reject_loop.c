/* Rejection sampling over a stream derived from a secret stops at the first word in range.
 * The number of rounds depends on the secret; the twin always scans the whole stream.
 * After the report at
 * https://github.com/PQClean/PQClean/issues/482 */
#include <ctaudit.h>
static inline uint64_t hide(uint64_t v) {
    __asm__("" : "+r"(v));
    return v;
}
__attribute__((noinline)) static uint32_t bad(const uint16_t *stream) {
    for (int i = 0; i < 8; i++)
        if (stream[i] < 17669) return stream[i]; /* LEAK */
    return 0;
}
__attribute__((noinline)) static uint32_t good(const uint16_t *stream) {
    uint64_t pick = 0;
    for (int i = 7; i >= 0; i--) {
        uint64_t fits = hide(0 - (((uint64_t)stream[i] - 17669) >> 63));
        pick = (stream[i] & fits) | (pick & ~fits);
    }
    return (uint32_t)pick;
}
CT_TARGET(leaky) {
    uint16_t stream[8];
    uint32_t out[1];
    ct_secret(stream, sizeof stream);
    CT_RUN(out[0] = bad(stream));
    ct_output(out, sizeof out);
}
CT_TARGET(fixed) {
    uint16_t stream[8];
    uint32_t out[1];
    ct_secret(stream, sizeof stream);
    CT_RUN(out[0] = good(stream));
    ct_output(out, sizeof out);
}
