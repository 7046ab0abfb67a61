/* Reduction in standard C, and the kernels for a CPU without PCLMULQDQ. */
#include "field.h"

CHAR2_INLINE void add_at(uint64_t *wide, uint64_t piece, unsigned position, unsigned width) {
    wide[position / 64] ^= piece << position % 64;
    if (position % 64 + width > 64) wide[position / 64 + 1] ^= piece >> 1 >> (63 - position % 64);
}

/* Replaces x^n by the modulus's other terms in the `width` bits from x^(n + position) up. */
CHAR2_INLINE void fold_piece(modulus m, uint64_t *wide, unsigned position, unsigned width) {
    const unsigned word = (m.bits + position) / 64, shift = (m.bits + position) % 64;
    uint64_t piece = wide[word] >> shift;
    if (shift + width > 64) piece |= wide[word + 1] << 1 << (63 - shift);
    piece &= top_mask(width);
    add_at(wide, piece, position, width);
    CHAR2_UNROLL
    for (int i = 0; i < MIDDLE_TERMS; i++)
        if (m.middle[i]) add_at(wide, piece, position + m.middle[i], width);
}

/* From the top down, in pieces so narrow that none lands on itself. */
void char2_gf2n_reduce_any(const char2_gf2n *field, uint64_t *r, uint64_t *wide) {
    const modulus m = modulus_of(field);
    const unsigned gap = m.bits - m.middle[0], widest = gap < 64 ? gap : 64;
    for (unsigned end = m.bits - 1, width; end > 0; end -= width) {
        width = end < widest ? end : widest;
        fold_piece(m, wide, end - width, width);
    }
    copy_in_range(field, r, wide);
}

CHAR2_INLINE void reduce_by_words(modulus m, uint64_t *r, uint64_t *wide) {
    const unsigned words = words_for(m.bits);
    CHAR2_UNROLL
    for (unsigned i = words; i > 0; i--) fold_piece(m, wide, 64 * (i - 1), 64);
    CHAR2_UNROLL
    for (unsigned i = 0; i < words; i++)
        r[i] = i + 1 < words ? wide[i] : wide[i] & top_mask(m.bits);
}

#define DEFINE(n, a, b, c)                                                         \
    _Static_assert(a + 64 <= n, "a word would land on itself");                    \
    static void reduce_##n(const char2_gf2n *field, uint64_t *r, uint64_t *wide) { \
        (void)field;                                                               \
        reduce_by_words((modulus){n, {a, b, c}}, r, wide);                         \
    }
CHAR2_GF2N_SPECIALISED(DEFINE)

#define ENTRY(n, a, b, c) {char2_gf2n_mul_masked, char2_gf2n_sqr_spread, reduce_##n},
const field_kernels char2_gf2n_portable_kernels[] = {CHAR2_GF2N_SPECIALISED(ENTRY){
    char2_gf2n_mul_masked, char2_gf2n_sqr_spread, char2_gf2n_reduce_any}};
