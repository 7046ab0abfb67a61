/* The ring's dot products. A prepared element lists the operands of Karatsuba's word products, so
 * a term costs those products and nothing else; they are put together once for the whole sum. */
#include "ring.h"

#if CHAR2_X86_64
#include "karatsuba.h"

/* Three for each pair of limbs, less what a half limb spares. */
#define PRODUCTS(words) \
    (3 * (((words) + 1) / 2) * (((words) + 3) / 2) / 2 - (words) % 2 * (((words) + 3) / 2))
#define STRIDE(words) ((PRODUCTS(words) + 1) / 2 * 2)

/* The sums that one pass over the terms keeps in the 16 registers. */
enum { SUMS_AT_ONCE = 10, MAX_STRIDE = STRIDE(MAX_WORDS) };

KERNEL void prepare(uint64_t *prepared, const uint64_t *a, unsigned words) {
    uint64_t operands[MAX_STRIDE] = {0}, x[2 * MAX_LIMBS] = {0};
    unsigned count = 0;
    CHAR2_UNROLL
    for (unsigned i = 0; i < words; i++) x[i] = a[i];
    CHAR2_UNROLL
    for (unsigned j = 0; j < limbs_for(words); j++) {
        CHAR2_UNROLL
        for (unsigned i = 0; i <= j; i++) {
            const uint64_t low = x[2 * j] ^ (i < j ? x[2 * i] : 0);
            const uint64_t high = x[2 * j + 1] ^ (i < j ? x[2 * i + 1] : 0);
            operands[count++] = low;
            if (!is_half(i, words)) operands[count++] = low ^ high;
            if (!is_half(j, words)) operands[count++] = high;
        }
    }
    memcpy(prepared, operands, STRIDE(words) * sizeof *prepared);
}

/* Adds up the word products from `start` to `stop` over the terms. */
KERNEL void sum_terms(const ring *r, u64x2 *sums, size_t j, unsigned start, unsigned stop,
                      unsigned stride) {
    u64x2 sum[SUMS_AT_ONCE] = {0};
    for (int run = 0; run < 2; run++) {
        const uint64_t *const end = r->records + r->runs[j].end[run];
        for (const uint64_t *term = r->records + r->runs[j].first[run]; term < end;
             term += stride + RECORD_EXTRA) {
            const uint64_t *const digit = r->quotient + (j * stride - term[stride]);
            CHAR2_UNROLL
            for (unsigned k = start; k < stop; k++)
                sum[k - start] ^= clmul_words(*(const memory_u64x2 *)(term + k - k % 2), k % 2,
                                              *(const memory_u64x2 *)(digit + k - k % 2), k % 2);
        }
    }
    CHAR2_UNROLL
    for (unsigned k = start; k < stop; k++) sums[k] = sum[k - start];
}

KERNEL void coefficient(const ring *r, uint64_t *wide, size_t j, const uint64_t *a,
                        unsigned words) {
    u64x2 sums[MAX_STRIDE];
    const unsigned total = PRODUCTS(words);
    CHAR2_UNROLL
    for (unsigned start = 0; start < total; start += SUMS_AT_ONCE)
        sum_terms(r, sums, j, start, start + SUMS_AT_ONCE < total ? start + SUMS_AT_ONCE : total,
                  STRIDE(words));
    pair_products p = {0};
    unsigned count = 0;
    CHAR2_UNROLL
    for (unsigned k = 0; k < limbs_for(words); k++) {
        CHAR2_UNROLL
        for (unsigned i = 0; i <= k; i++) {
            p.of[i][k].low = sums[count++];
            if (!is_half(i, words)) p.of[i][k].sum = sums[count++];
            if (!is_half(k, words)) p.of[i][k].high = sums[count++];
        }
    }
    columns c = {0};
    interpolate(&c, &p, words);
    if (a) add_square(&c, load_limbs(a, words, UINT64_MAX), words);
    store_columns(wide, &c, 2 * words, UINT64_MAX);
}

#define DEFINE(words)                                                                         \
    static CHAR2_CLMUL_AVX2 void prepare_##words(const ring *r, uint64_t *prepared,           \
                                                 const uint64_t *a) {                         \
        (void)r;                                                                              \
        prepare(prepared, a, words);                                                          \
    }                                                                                         \
    static CHAR2_CLMUL_AVX2 void coefficient_##words(const ring *r, uint64_t *wide, size_t j, \
                                                     const uint64_t *a) {                     \
        coefficient(r, wide, j, a, words);                                                    \
    }
CHAR2_EACH_WIDTH(DEFINE)

#define ENTRY(words) {STRIDE(words), prepare_##words, coefficient_##words},
const ring_kernels char2_gf2n_ring_clmul_kernels[] = {CHAR2_EACH_WIDTH(ENTRY)};
#endif
