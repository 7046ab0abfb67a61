/* Chains of ISW products on three shares, for power_speed.py. */
#include <ctaudit.h>

enum { SHARES = 3, PAIRS = SHARES * (SHARES - 1) / 2, MOST_PRODUCTS = 100 };

static inline uint32_t sealed(uint32_t value) {
    __asm__ volatile("" : "+r"(value));
    return value;
}

static inline void multiply(uint32_t *restrict c, const uint32_t *a, const uint32_t *b,
                            const uint32_t *r) {
#pragma GCC unroll 3
    for (size_t i = 0; i < SHARES; i++) c[i] = sealed(a[i] & b[i]);
#pragma GCC unroll 3
    for (size_t i = 0; i < SHARES; i++) {
#pragma GCC unroll 3
        for (size_t j = i + 1; j < SHARES; j++, r++) {
            c[i] = sealed(c[i] ^ *r);
            c[j] = sealed(c[j] ^ sealed(sealed(*r ^ sealed(a[i] & b[j])) ^ sealed(a[j] & b[i])));
        }
    }
}

__attribute__((noinline)) static void chain(uint32_t (*products)[SHARES], uint32_t (*b)[SHARES],
                                            uint32_t (*r)[PAIRS], size_t count) {
    for (size_t k = 0; k < count; k++) multiply(products[k + 1], products[k], b[k], r[k]);
}

static void share(uint32_t *shares) {
    ct_secret(shares, sizeof *shares);
    ct_random(shares + 1, (SHARES - 1) * sizeof *shares);
    for (size_t i = 1; i < SHARES; i++) shares[0] ^= shares[i];
}

CT_TARGET_EACH(products, count, 1, 11, 100) {
    static uint32_t products[MOST_PRODUCTS + 1][SHARES], b[MOST_PRODUCTS][SHARES];
    static uint32_t r[MOST_PRODUCTS][PAIRS];
    share(products[0]);
    for (size_t k = 0; k < count; k++) share(b[k]);
    ct_random(r, count * sizeof *r);
    CT_RUN(chain(products, b, r, count));
    ct_output(products, sizeof products);
}
