/* Inversion by division steps: the algorithm of gcd.c, over GF(2).
 *
 * F is the modulus and G the operand, each with its leading bit at the top of the last word. A step
 * adds F to G if G's top bit is set, and shifts G up. The next k steps depend only on the top k
 * bits, so they run in one word, and give a matrix that carry-less products apply to the rest. The
 * same matrices take (0, 1) to (d, e). After 2n - 1 steps F is 1, and d is x^(n-1) / a.
 *
 * A power would take n squarings in a row, and each waits longer than two steps do. */
#include "field.h"

#if CHAR2_X86_64
#include "../common/barrier.h"
#include "columns.h"

/* A word holds a row's two entries, of up to BURST + 1 bits each, under BURST bits of F or G. */
enum { BURST = 20, ENTRY_BITS = BURST + 1, BURSTS = 3, JUMP = BURSTS * BURST };

typedef struct {
    u64x2 first, second; /* The columns. */
} matrix;

/* The matrix times a pair of words. Returns the low words, and leaves the high ones. */
KERNEL u64x2 apply(matrix m, u64x2 pair, u64x2 *high) {
    const u64x2 upper = clmul_words(m.first, 0, pair, 0) ^ clmul_words(m.second, 0, pair, 1);
    const u64x2 lower = clmul_words(m.first, 1, pair, 0) ^ clmul_words(m.second, 1, pair, 1);
    *high = PICK(upper, lower, 1, 3);
    return PICK(upper, lower, 0, 2);
}

/* `lead` is G's bound on the degree less F's, so they change places only while it is negative. */
KERNEL matrix burst(u64x2 top, uint64_t *lead) {
    const uint64_t window = ~(UINT64_MAX >> BURST), entry = ((uint64_t)1 << ENTRY_BITS) - 1;
    uint64_t f = (top[0] & window) | (entry + 1), g = (top[1] & window) | 1, behind = *lead;
    _Pragma("GCC unroll 20") for (int step = 0; step < BURST; step++) {
        const uint64_t add = mask_from_bit(g, 63), swap = add & mask_from_bit(behind, 63);
        g ^= f & add;
        f ^= g & swap;
        g <<= 1;
        behind = (behind ^ swap) + ~swap;
    }
    *lead = behind;
    const u64x2 rows = {f, g};
    return (matrix){rows >> ENTRY_BITS & entry, rows & entry};
}

KERNEL matrix jump(u64x2 top, uint64_t *lead) {
    u64x2 unused;
    matrix last = burst(top, lead), all = last;
    for (int i = 1; i < BURSTS; i++) {
        top = apply(last, top, &unused);
        last = burst(top, lead);
        all = (matrix){apply(last, all.first, &unused), apply(last, all.second, &unused)};
    }
    return all;
}

KERNEL void transform(matrix m, u64x2 *pairs, size_t start, size_t end) {
    u64x2 carry = {0}, high;
    for (size_t i = start; i < end; i++) {
        pairs[i] = apply(m, pairs[i], &high) ^ carry;
        carry = high;
    }
}

KERNEL void add_word(u64x2 *pairs, int half, uint64_t word, unsigned position) {
    const u64x2 placed = {half == 0 ? word : 0, half == 1 ? word : 0};
    pairs[position / 64] ^= placed << position % 64;
    pairs[position / 64 + 1] ^= placed >> 1 >> (63 - position % 64);
}

CHAR2_CLMUL_AVX2 void char2_gf2n_inv_divsteps(const char2_gf2n *field, uint64_t *r,
                                              const uint64_t *a) {
    const modulus m = modulus_of(field);
    const unsigned n = m.bits, words = words_for(n), length = n / 64 + 1, pad = 63 - n % 64;
    struct {
        u64x2 fg[MAX_WORDS + 2], de[2 * MAX_WORDS];
    } state = {.de = {{0, 1}}};
    add_word(state.fg, 0, 1, pad + n);
    add_word(state.fg, 0, 1, pad);
    for (int i = 0; i < MIDDLE_TERMS && m.middle[i]; i++)
        add_word(state.fg, 0, 1, pad + m.middle[i]);
    for (unsigned i = 0; i < words; i++)
        add_word(state.fg, 1, i + 1 < words ? a[i] : a[i] & top_mask(n), pad + 1 + 64 * i);

    uint64_t lead = UINT64_MAX;
    for (unsigned done = 0; done < 2 * n - 1; done += JUMP) {
        const matrix steps = jump(state.fg[length - 1], &lead);
        /* From step n on, each step leaves one more zero at the bottom of all four. */
        const unsigned start = done > n ? (done - n) / 64 : 0, grown = (done + JUMP) / 64 + 1;
        transform(steps, state.fg, start, length);
        transform(steps, state.de, start, grown < 2 * words ? grown : 2 * words);
    }
    const u64x2 *const d = state.de + (n - 1) / 64;
    for (unsigned i = 0; i < words; i++)
        r[i] = d[i][0] >> (n - 1) % 64 | d[i + 1][0] << 1 << (63 - (n - 1) % 64);
    char2_wipe(&state, sizeof state);
}
#endif
