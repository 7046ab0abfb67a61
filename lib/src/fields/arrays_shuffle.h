/* Products of 32 pairs of bytes with AVX2, for fields of 6 bits or fewer. Part of arrays.h. */

#if BITS == 4

/* The log tables fit in registers. The log of zero is 0xc0, which leaves the top bit set in any
 * sum, and a shuffle turns such an index into zero. */
CHAR2_INLINE CHAR2_AVX2 u8x32 mul_bytes(u8x32 a, u8x32 b) {
    u8x32 logs = load_u8x32(shuffle_log);
    u8x32 sum = shuffle_bytes(logs, low_nibbles(a)) + shuffle_bytes(logs, low_nibbles(b));
    /* Modulo 15, a carry out of the low nibble counts as one. */
    sum -= (u8x32)((i8x32)sum > 15);
    return shuffle_bytes(load_u8x32(shuffle_antilog), sum);
}

#else

/* An element times a digit of this many bits still fits in a byte, unreduced. */
#define DIGIT_BITS (9 - BITS)

/* Splits b into two digits and multiplies a by each. Shuffles then move the upper product into
 * place and reduce the sum, which is much cheaper than reducing after every shift. */
CHAR2_INLINE CHAR2_AVX2 u8x32 mul_bytes(u8x32 a, u8x32 b) {
    u8x32 lower = {0}, upper = {0};
    a &= ELEMENT_MASK;
    CHAR2_UNROLL
    for (unsigned i = 0; i < DIGIT_BITS; i++) {
        lower ^= keep_flagged_bytes(a, b & (uint8_t)(1 << i));
        if (DIGIT_BITS + i < BITS)
            upper ^= keep_flagged_bytes(a, b & (uint8_t)(1 << (DIGIT_BITS + i)));
        a += a;
        CHAR2_VECTOR_BARRIER(a); /* x86 has no byte shift, so two doublings must not become one. */
    }
    return lower ^ shuffle_bytes(load_u8x32(shuffle_reduce), high_nibbles(lower)) ^
           map_bytes(load_u8x32(shuffle_upper_low), load_u8x32(shuffle_upper_high), upper);
}

#endif

static CHAR2_AVX2 void mul_byte_blocks(element *r, const element *a, const element *b,
                                       size_t count) {
    for (size_t i = 0; i < count; i += 32)
        store_u8x32(r + i, mul_bytes(load_u8x32(a + i), load_u8x32(b + i)));
}

void PUBLIC(mul_array_shuffle)(element *r, const element *a, const element *b, size_t count) {
    mul_in_blocks(mul_byte_blocks, 32, r, a, b, count);
}
