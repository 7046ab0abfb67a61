/* The quadratic extension of this field. Part of field.h, for a field that also defines TOWER
 * (the prefix), TOWER_P1 and TOWER_P0, and the two conversion matrices.
 *
 * high * beta + low is stored as high << BITS | low, and beta^2 = TOWER_P1 * beta + TOWER_P0.
 * The ground field's functions ignore bits above BITS, so halves need no masking. */
#define TOWER_PUBLIC(name) CHAR2_JOIN(TOWER, _##name)

typedef element ground_multiplier(element a, element b);

CHAR2_INLINE uint16_t join_halves(unsigned high, unsigned low) {
    return (uint16_t)(high << BITS | low);
}

/* Karatsuba's three products, and two more to reduce beta^2. */
CHAR2_INLINE uint16_t mul_over(ground_multiplier *mul, uint16_t a, uint16_t b) {
    element a_high = (element)(a >> BITS), b_high = (element)(b >> BITS);
    element highs = mul(a_high, b_high), lows = mul((element)a, (element)b);
    element sums = mul((element)(a_high ^ a), (element)(b_high ^ b));
    return join_halves(sums ^ lows ^ mul(highs, TOWER_P1 ^ 1), lows ^ mul(highs, TOWER_P0));
}

/* An element times its conjugate, high * beta + low + TOWER_P1 * high, is in the ground field. */
CHAR2_INLINE uint16_t inv_over(ground_multiplier *mul, element (*inv)(element), uint16_t a) {
    element high = (element)(a >> BITS), low = (element)a;
    element conjugate_low = low ^ mul(high, TOWER_P1);
    element scale = inv(mul(low, conjugate_low) ^ mul(mul(high, high), TOWER_P0));
    return join_halves(mul(high, scale), mul(conjugate_low, scale));
}

uint16_t TOWER_PUBLIC(mul_table_var)(uint16_t a, uint16_t b) {
    return mul_over(PUBLIC(mul_table_var), a, b);
}

uint16_t TOWER_PUBLIC(mul_branch_var)(uint16_t a, uint16_t b) {
    return mul_over(PUBLIC(mul_branch_var), a, b);
}

uint16_t TOWER_PUBLIC(mul_masked)(uint16_t a, uint16_t b) {
    return mul_over(PUBLIC(mul_masked), a, b);
}

#if CHAR2_X86_64
CHAR2_PCLMUL uint16_t TOWER_PUBLIC(mul_clmul_branch_var)(uint16_t a, uint16_t b) {
    return mul_over(PUBLIC(mul_clmul_branch_var), a, b);
}

/* One product of pairs gives all three coefficients, a second folds beta^2 into the other two,
 * and those are reduced together. */
CHAR2_PCLMUL uint16_t TOWER_PUBLIC(mul_clmul)(uint16_t a, uint16_t b) {
    u64x2 wide = clmul(make_pair(a, a >> BITS), make_pair(b, b >> BITS));
    uint64_t halves = reduce_pair(wide ^ clmul((u64x2){wide[1], 0}, make_pair(TOWER_P0, TOWER_P1)));
    return join_halves((unsigned)(halves >> 32), (unsigned)halves);
}
#endif

uint16_t TOWER_PUBLIC(mul)(uint16_t a, uint16_t b) {
    return CHAR2_DISPATCH(PCLMUL, TOWER_PUBLIC(mul_clmul)(a, b), TOWER_PUBLIC(mul_masked)(a, b));
}

uint16_t TOWER_PUBLIC(sqr)(uint16_t a) {
    return TOWER_PUBLIC(mul)(a, a);
}

uint16_t TOWER_PUBLIC(inv)(uint16_t a) {
    return inv_over(PUBLIC(mul), PUBLIC(inv), a);
}

uint16_t TOWER_PUBLIC(inv_table_var)(uint16_t a) {
    return inv_over(PUBLIC(mul_table_var), PUBLIC(inv_table_var), a);
}

uint16_t TOWER_PUBLIC(to_flat)(uint16_t a) {
    return apply_matrix(to_flat_columns, 2 * BITS, a);
}

uint16_t TOWER_PUBLIC(from_flat)(uint16_t a) {
    return apply_matrix(from_flat_columns, 2 * BITS, a);
}
