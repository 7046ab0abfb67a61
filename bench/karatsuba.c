/* A Karatsuba product by PCLMULQDQ against shifts and XORs, for equiv_speed.py. */
#include <ctaudit.h>
#include <string.h>
#include <wmmintrin.h>

enum { MAX_WORDS = 9 };

__attribute__((target("pclmul"))) static void karatsuba(uint64_t *r, const uint64_t *a,
                                                        const uint64_t *b, size_t n) {
    if (n == 1) {
        __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)*a),
                                               _mm_cvtsi64_si128((long long)*b), 0);
        memcpy(r, &product, sizeof product);
        return;
    }
    size_t low = (n + 1) / 2, high = n - low;
    uint64_t a_sum[MAX_WORDS] = {0}, b_sum[MAX_WORDS] = {0}, middle[2 * MAX_WORDS] = {0};
    for (size_t i = 0; i < n; i++) {
        a_sum[i % low] ^= a[i];
        b_sum[i % low] ^= b[i];
    }
    karatsuba(r, a, b, low);
    karatsuba(r + 2 * low, a + low, b + low, high);
    karatsuba(middle, a_sum, b_sum, low);
    for (size_t i = 0; i < 2 * n; i++) middle[i % (2 * low)] ^= r[i];
    for (size_t i = 0; i < n; i++) r[low + i] ^= middle[i];
}

static void shift_and_add(uint64_t *r, const uint64_t *a, const uint64_t *b, size_t n) {
    for (size_t bit = 0; bit < 64 * n; bit++) {
        uint64_t mask = 0 - (b[bit / 64] >> bit % 64 & 1);
        for (size_t i = 0; i < n; i++) {
            r[bit / 64 + i] ^= a[i] << bit % 64 & mask;
            r[bit / 64 + i + 1] ^= a[i] >> 1 >> (63 - bit % 64) & mask;
        }
    }
}

CT_TARGET_EACH(karatsuba, bits, 256, 576) {
    uint64_t a[MAX_WORDS], b[MAX_WORDS], fast[2 * MAX_WORDS] = {0}, plain[2 * MAX_WORDS] = {0};
    ct_needs(__builtin_cpu_supports("pclmul"), "PCLMULQDQ");
    ct_secret(a, bits / 8);
    ct_secret(b, bits / 8);
    karatsuba(fast, a, b, bits / 64);
    shift_and_add(plain, a, b, bits / 64);
    ct_equal(fast, plain, bits / 4);
}
