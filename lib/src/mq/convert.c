/* Converts between the two representations, in tiles of 8 monomials by 8 equations. */
#include "../common/compiler.h"
#include "shape.h"

/* Up to 8 monomials that share a byte of each equation, and where their records start. */
typedef struct {
    size_t byte, count, records[8];
    size_t row, column; /* The next monomial of the lower triangle. */
} byte_of_monomials;

static void advance(byte_of_monomials *monomials, size_t byte, size_t n, size_t m) {
    monomials->byte = byte, monomials->count = 0;
    if (byte == 0) monomials->records[monomials->count++] = 0;
    while (monomials->count < 8 && monomials->row < n) {
        monomials->records[monomials->count++] =
            upper_index(n, monomials->column, monomials->row) * CHAR2_MQ_VECTOR_SIZE(m);
        if (monomials->column++ == monomials->row) {
            monomials->row++;
            monomials->column = 0;
        }
    }
}

/* Exchanges the bits that `mask` selects with those `distance` above them. */
static uint64_t exchange(uint64_t tile, uint64_t mask, unsigned distance) {
    uint64_t difference = (tile ^ tile >> distance) & mask;
    return tile ^ difference ^ difference << distance;
}

/* Moves bit c of byte r to bit r of byte c. */
static uint64_t transpose(uint64_t tile) {
    tile = exchange(tile, 0x00aa00aa00aa00aa, 7);
    tile = exchange(tile, 0x0000cccc0000cccc, 14);
    return exchange(tile, 0x00000000f0f0f0f0, 28);
}

typedef enum { BY_MONOMIAL, BY_EQUATION } layout;

/* Where a system keeps byte k of the tile that has these monomials and the equations from e on. */
CHAR2_INLINE size_t place(layout how, const byte_of_monomials *monomials, size_t equation_size,
                          size_t e, size_t k) {
    return how == BY_MONOMIAL ? monomials->records[k] + e / 8
                              : (e + k) * equation_size + monomials->byte;
}

CHAR2_INLINE int convert(layout to, uint8_t *result, const uint8_t *system, size_t n, size_t m) {
    if (is_malformed(result, system, n, m)) return CHAR2_MQ_MALFORMED;
    const layout from = to == BY_EQUATION ? BY_MONOMIAL : BY_EQUATION;
    const size_t equation_size = CHAR2_MQ_BY_EQUATION_SIZE(n, 1);
    byte_of_monomials monomials = {0};
    for (size_t byte = 0; byte < equation_size; byte++) {
        advance(&monomials, byte, n, m);
        for (size_t e = 0; e < m; e += 8) {
            const size_t counts[] = {
                [BY_MONOMIAL] = monomials.count, [BY_EQUATION] = smaller(m - e, 8)};
            uint64_t tile = 0;
            for (size_t k = 0; k < counts[from]; k++)
                tile |= (uint64_t)system[place(from, &monomials, equation_size, e, k)] << 8 * k;
            tile = transpose(tile);
            for (size_t k = 0; k < counts[to]; k++)
                result[place(to, &monomials, equation_size, e, k)] = (uint8_t)(tile >> 8 * k);
        }
    }
    return 0;
}

int char2_mq_to_by_equation(uint8_t *result, const uint8_t *system, size_t n, size_t m) {
    return convert(BY_EQUATION, result, system, n, m);
}

int char2_mq_to_by_monomial(uint8_t *result, const uint8_t *system, size_t n, size_t m) {
    return convert(BY_MONOMIAL, result, system, n, m);
}
