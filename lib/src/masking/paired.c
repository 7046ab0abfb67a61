/* The layers on words of 16 bits, with two ANDs in each gadget of 32. */
#include "../common/barrier.h"

typedef uint32_t word;
typedef uint16_t lanes, unit;
#define WORD_TARGET
#define SEAL CHAR2_BARRIER
#define PAIRED 1
#define LAYER(name) char2_masked_##name##_paired

#include "layer.h"

int char2_masked_and_paired(uint16_t *c, const uint16_t *a, const uint16_t *b, size_t shares,
                            const char2_random_source *random) {
    if (!a || !b || !can_mask(c, shares, random)) return -1;
    scratch s;
    random->fill(random->context, s.random, pairs_of(shares) * sizeof(word));
    for (size_t i = 0; i < shares; i++) {
        s.left[i] = sealed(a[i] | (word)a[shares + i] << HALF);
        s.right[i] = sealed(b[i] | (word)b[shares + i] << HALF);
    }
    isw_and(s.product, s.left, s.right, s.random, shares);
    for (size_t i = 0; i < shares; i++) {
        const word product = sealed(s.product[i]);
        c[i] = (uint16_t)product;
        c[shares + i] = (uint16_t)(product >> HALF);
    }
    wipe_scratch(&s, shares);
    return 0;
}
