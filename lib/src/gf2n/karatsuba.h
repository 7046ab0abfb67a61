/* Karatsuba's trick on two levels, without recursion.
 *
 * Between limbs, a_i b_j + a_j b_i = (a_i + a_j)(b_i + b_j) + a_i b_i + a_j b_j, so there is one
 * limb product for each pair i <= j. Each takes three word products: of the low words, the high
 * words and their sums. For 1 to 9 words that makes 1, 3, 6, 9, 14, 18, 25, 30 and 39. */
#ifndef CHAR2_GF2N_KARATSUBA_H
#define CHAR2_GF2N_KARATSUBA_H

#include "columns.h"

typedef struct {
    u64x2 low, sum, high;
} limb_product;

/* The products of the pairs i <= j, at [i][j]. */
typedef struct {
    limb_product of[MAX_LIMBS][MAX_LIMBS];
} pair_products;

/* With an odd width, the last limb has no high word. Alone it needs one word product, and in a
 * pair the high product is the other limb's. */
KERNEL int is_half(unsigned limb, unsigned words) {
    return 2 * limb + 1 == words;
}

KERNEL limb_product add_products(limb_product p, limb_product q) {
    return (limb_product){p.low ^ q.low, p.sum ^ q.sum, p.high ^ q.high};
}

KERNEL void interpolate(columns *sum, const pair_products *p, unsigned words) {
    const unsigned count = limbs_for(words);
    limb_product at[2 * MAX_LIMBS - 1] = {0}, diagonal[MAX_LIMBS] = {0};
    CHAR2_UNROLL
    for (unsigned j = 0; j < count; j++) {
        diagonal[j] = p->of[j][j];
        if (is_half(j, words)) diagonal[j] = (limb_product){p->of[j][j].low, p->of[j][j].low, {0}};
        CHAR2_UNROLL
        for (unsigned i = 0; i < j; i++) {
            limb_product pair = p->of[i][j];
            if (is_half(j, words)) pair.high = diagonal[i].high;
            at[i + j] = add_products(at[i + j], pair);
        }
    }
    /* Limb k needs a run of the diagonal, which grows from each end towards the middle. */
    limb_product rising = {0}, falling = {0};
    CHAR2_UNROLL
    for (unsigned k = 0; k < count; k++) {
        rising = add_products(rising, diagonal[k]);
        at[k] = add_products(at[k], rising);
        if (k + 1 == count) break;
        falling = add_products(falling, diagonal[count - 1 - k]);
        at[2 * count - 2 - k] = add_products(at[2 * count - 2 - k], falling);
    }
    CHAR2_UNROLL
    for (unsigned k = 0; k < 2 * count - 1; k++) {
        sum->at[2 * k] ^= at[k].low;
        sum->at[2 * k + 1] ^= at[k].sum ^ at[k].low ^ at[k].high;
        sum->at[2 * k + 2] ^= at[k].high;
    }
}

KERNEL void add_karatsuba(columns *sum, limbs a, limbs b, unsigned words) {
    pair_products p = {0};
    limbs sums = {0}; /* The sum of a limb's two words: a's, then b's. */
    CHAR2_UNROLL
    for (unsigned j = 0; j < limbs_for(words); j++) {
        sums.limb[j] = is_half(j, words)
                           ? PICK(a.limb[j], b.limb[j], 0, 2)
                           : PICK(a.limb[j], b.limb[j], 0, 3) ^ PICK(a.limb[j], b.limb[j], 1, 2);
        CHAR2_UNROLL
        for (unsigned i = 0; i <= j; i++) {
            const u64x2 x = i < j ? a.limb[i] ^ a.limb[j] : a.limb[j];
            const u64x2 y = i < j ? b.limb[i] ^ b.limb[j] : b.limb[j];
            const u64x2 s = i < j ? sums.limb[i] ^ sums.limb[j] : sums.limb[j];
            p.of[i][j].low = clmul_words(x, 0, y, 0);
            if (!is_half(i, words)) p.of[i][j].sum = clmul_words(s, 0, s, 1);
            if (!is_half(j, words)) p.of[i][j].high = clmul_words(x, 1, y, 1);
        }
    }
    interpolate(sum, &p, words);
}

#endif
