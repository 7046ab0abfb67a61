/* Bitsliced products and their transpositions, for one word size. arrays.h includes this once for
 * each size, after it defines LANES (bits in a word), WORD (its type), TARGET (the instructions
 * that it needs) and PIN (a value barrier for it). */
#define SIZED(name) CHAR2_JOIN(name, LANES)
#define PLANE_WORDS (LANES / 64)

CHAR2_INLINE TARGET WORD SIZED(load)(const void *words, size_t index) {
    WORD word;
    memcpy(&word, (const uint8_t *)words + index * sizeof word, sizeof word);
    return word;
}

CHAR2_INLINE TARGET void SIZED(store)(void *words, size_t index, WORD word) {
    memcpy((uint8_t *)words + index * sizeof word, &word, sizeof word);
}

/* Exchanges bit `distance` of the row number with the same bit of the column number. `low` marks
 * the columns in which that bit is clear. */
CHAR2_INLINE TARGET void SIZED(exchange)(WORD rows[ELEMENT_BITS], unsigned distance, uint64_t low) {
    CHAR2_UNROLL
    for (unsigned i = 0; i < ELEMENT_BITS; i++) {
        if (i & distance) continue;
        WORD difference = ((rows[i] >> distance) ^ rows[i + distance]) & low;
        rows[i + distance] ^= difference;
        rows[i] ^= difference << distance;
    }
}

/* The elements at one position in all the rows form a square of bits; this transposes every such
 * square at once. No bit leaves its position, so no shuffle is needed. The exchanges commute, and
 * each direction orders them so that the compiler can drop most work on the unused planes. */
TARGET void SIZED(PUBLIC(slice))(uint64_t planes[BITS * PLANE_WORDS],
                                 const element elements[LANES]) {
    WORD rows[ELEMENT_BITS];
    CHAR2_UNROLL
    for (unsigned i = 0; i < ELEMENT_BITS; i++) rows[i] = SIZED(load)(elements, i);
#if ELEMENT_BITS == 16
    SIZED(exchange)(rows, 8, 0x00ff00ff00ff00ff);
#endif
    SIZED(exchange)(rows, 4, 0x0f0f0f0f0f0f0f0f);
    SIZED(exchange)(rows, 2, 0x3333333333333333);
    SIZED(exchange)(rows, 1, 0x5555555555555555);
    CHAR2_UNROLL
    for (unsigned i = 0; i < BITS; i++) SIZED(store)(planes, i, rows[i]);
}

TARGET void SIZED(PUBLIC(unslice))(element elements[LANES],
                                   const uint64_t planes[BITS * PLANE_WORDS]) {
    WORD rows[ELEMENT_BITS];
    CHAR2_UNROLL
    for (unsigned i = 0; i < ELEMENT_BITS; i++)
        rows[i] = i < BITS ? SIZED(load)(planes, i) : (WORD){0};
    SIZED(exchange)(rows, 1, 0x5555555555555555);
    SIZED(exchange)(rows, 2, 0x3333333333333333);
    SIZED(exchange)(rows, 4, 0x0f0f0f0f0f0f0f0f);
#if ELEMENT_BITS == 16
    SIZED(exchange)(rows, 8, 0x00ff00ff00ff00ff);
#endif
    CHAR2_UNROLL
    for (unsigned i = 0; i < ELEMENT_BITS; i++) SIZED(store)(elements, i, rows[i]);
}

/* Horner's rule over the planes of b. Multiplying by x only renames planes, and the running sum
 * fits in the registers, which a full product of 2 * BITS - 1 planes would not. PIN stops the
 * compiler from reordering the sums into a form that spills. */
TARGET void SIZED(PUBLIC(mul_bitsliced))(uint64_t r[BITS * PLANE_WORDS],
                                         const uint64_t a[BITS * PLANE_WORDS],
                                         const uint64_t b[BITS * PLANE_WORDS]) {
    WORD sum[BITS];
    WORD factor = SIZED(load)(b, BITS - 1);
    CHAR2_UNROLL
    for (unsigned j = 0; j < BITS; j++) sum[j] = SIZED(load)(a, j) & factor;
    CHAR2_UNROLL
    for (int i = BITS - 2; i >= 0; i--) {
        WORD overflow = sum[BITS - 1];
        factor = SIZED(load)(b, i);
        CHAR2_UNROLL
        for (int j = BITS - 1; j >= 0; j--) {
            WORD plane = SIZED(load)(a, j) & factor;
            if (j > 0) plane ^= sum[j - 1];
            if ((POLYNOMIAL >> j) & 1) plane ^= overflow;
            PIN(plane);
            sum[j] = plane;
        }
    }
    CHAR2_UNROLL
    for (unsigned j = 0; j < BITS; j++) SIZED(store)(r, j, sum[j]);
}

static TARGET void SIZED(mul_blocks)(element *r, const element *a, const element *b, size_t count) {
    _Alignas(WORD) uint64_t planes[2][BITS * PLANE_WORDS];
    for (size_t i = 0; i < count; i += LANES) {
        SIZED(PUBLIC(slice))(planes[0], a + i);
        SIZED(PUBLIC(slice))(planes[1], b + i);
        SIZED(PUBLIC(mul_bitsliced))(planes[0], planes[0], planes[1]);
        SIZED(PUBLIC(unslice))(r + i, planes[0]);
    }
    char2_wipe(planes, sizeof planes);
}

void SIZED(PUBLIC(mul_array_bitsliced))(element *r, const element *a, const element *b,
                                        size_t count) {
    mul_in_blocks(SIZED(mul_blocks), LANES, r, a, b, count);
}

#undef SIZED
#undef PLANE_WORDS
#undef LANES
#undef WORD
#undef TARGET
#undef PIN
