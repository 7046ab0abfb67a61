/* Evaluates a system by equation. The values of all the monomials are laid out once, as an
 * equation's coefficients are; each equation then costs one inner product. */
#include "ones.h"
#include "word.h"

enum { MAX_MONOMIAL_LANES = CHAR2_MQ_MONOMIALS(MAX_VARIABLES) / 64 + 1 + LANES };

typedef struct {
    uint64_t point[MAX_VARIABLES / 64];
    uint64_t values[MAX_MONOMIAL_LANES]; /* Zeros follow the last monomial, for a whole word. */
} monomials;

CHAR2_INLINE size_t values_size(size_t n) {
    return (CHAR2_MQ_MONOMIALS(n) / 64 + 1 + LANES) * sizeof(uint64_t);
}

/* Takes in the point, and sets every monomial but the constant to zero. */
CHAR2_INLINE void start_monomials(monomials *x, const uint8_t *point, size_t n) {
    memset(x->point, 0, sizeof x->point);
    for (size_t at = 0; at < CHAR2_MQ_VECTOR_SIZE(n); at++)
        x->point[at / 8] |= (uint64_t)point[at] << at % 8 * 8;
    memset(x->values, 0, values_size(n));
    x->values[0] = 1;
}

/* Sets row i, which is x_i x_0 to x_i x_i, where x_i is this bit of the point's lane `last` and has
 * this mask. Later rows must still be zero. */
CHAR2_INLINE void set_row(monomials *x, size_t last, unsigned bit, uint64_t mask) {
    size_t position = CHAR2_MQ_MONOMIALS(64 * last + bit), shift = position % 64;
    uint64_t *row = x->values + position / 64, carry = row[0];
    for (size_t k = 0; k < last; k++) {
        uint64_t bits = x->point[k] & mask;
        row[k] = carry | bits << shift;
        carry = bits >> 1 >> (63 - shift);
    }
    uint64_t bits = x->point[last] & mask & UINT64_MAX >> (63 - bit);
    row[last] = carry | bits << shift;
    row[last + 1] = bits >> 1 >> (63 - shift);
}

CHAR2_INLINE unsigned parity(uint64_t bits) {
    CHAR2_UNROLL
    for (int half = 5; half >= 0; half--) bits ^= bits >> (1 << half);
    return bits & 1;
}

/* The last word of an equation runs into the next, but meets only zeros there. */
CHAR2_INLINE TARGET unsigned inner_product(const uint8_t *equation, size_t size, const uint8_t *end,
                                           const uint64_t *values) {
    enum { STEP = 4 * WORD_BYTES };
    word sum = {0};
    size_t at = 0;
    for (; at + STEP <= size; at += STEP) {
        word part = {0};
        CHAR2_UNROLL
        for (size_t k = 0; k < STEP; k += WORD_BYTES)
            part ^= load_word(equation + at + k) & word_from_lanes(values + at / 8 + k / 8);
        sum ^= part;
    }
    for (; at < size; at += WORD_BYTES)
        sum ^= load_clipped(equation + at, end) & word_from_lanes(values + at / 8);
    return parity(sum_of_lanes(sum));
}

static TARGET void apply_equations(uint8_t *value, const uint8_t *system, const monomials *x,
                                   size_t n, size_t m) {
    size_t size = CHAR2_MQ_BY_EQUATION_SIZE(n, 1);
    memset(value, 0, CHAR2_MQ_VECTOR_SIZE(m));
    for (size_t e = 0; e < m; e++)
        value[e / 8] |= inner_product(system + e * size, size, system + m * size, x->values)
                        << e % 8;
}

TARGET int VARIANT(eval_by_equation, )(uint8_t *value, const uint8_t *system, const uint8_t *point,
                                       size_t n, size_t m) {
    if (is_malformed(value, system, n, m) || point == NULL) return CHAR2_MQ_MALFORMED;
    monomials x;
    start_monomials(&x, point, n);
    for (size_t i = 0; i < n; i++)
        set_row(&x, i / 64, i % 64, mask_from_bit(x.point[i / 64], i % 64));
    apply_equations(value, system, &x, n, m);
    char2_wipe(x.point, sizeof x.point);
    char2_wipe(x.values, values_size(n));
    return 0;
}

TARGET int VARIANT(eval_by_equation, _var)(uint8_t *value, const uint8_t *system,
                                           const uint8_t *point, size_t n, size_t m) {
    if (is_malformed(value, system, n, m) || point == NULL) return CHAR2_MQ_MALFORMED;
    monomials x;
    start_monomials(&x, point, n);
    for (size_t lane = 0; 64 * lane < n; lane++) {
        uint16_t ones[64];
        size_t count = list_ones_var(ones, point + 8 * lane, smaller(n - 64 * lane, 64));
        for (size_t k = 0; k < count; k++) set_row(&x, lane, ones[k] % 64, UINT64_MAX);
    }
    apply_equations(value, system, &x, n, m);
    return 0;
}
