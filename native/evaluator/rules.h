/* How each primitive carries an abstract value on. This is the whole of the quick constant-time
 * proof, so each rule must err only towards knowing less.
 *
 * The known bits are the "tristate numbers" of Linux's BPF verifier, beside an interval and a mask
 * of secret bits. words.h includes this file twice, for numbers of 64 bits and of 128. It defines
 * NUMBER, the struct VALUE of five such numbers, and RULE, which makes a name for that size. Each
 * rule gets `full`, a mask of the operands' width. */

#define BITS (8 * sizeof(NUMBER))

INLINE uint32_t RULE(length)(NUMBER x) {
    uint64_t upper = (uint64_t)(x >> (BITS - 64));
    if (upper) return (uint32_t)(BITS - (size_t)__builtin_clzll(upper));
    return (uint64_t)x ? (uint32_t)(64 - __builtin_clzll((uint64_t)x)) : 0;
}

INLINE NUMBER RULE(left)(NUMBER x, NUMBER by) {
    return by < BITS ? x << by : 0;
}

INLINE NUMBER RULE(right)(NUMBER x, NUMBER by) {
    return by < BITS ? x >> by : 0;
}

INLINE NUMBER RULE(ones)(uint32_t width) {
    return RULE(left)(1, width) - 1;
}

/* Every bit from the lowest of these upward: as far as a carry can reach. */
INLINE NUMBER RULE(upward)(NUMBER bits) {
    return bits | (0 - bits);
}

INLINE VALUE RULE(exactly)(NUMBER x) {
    return (VALUE){x, 0, 0, x, x};
}

/* The bits improve the bounds, and the bounds the bits. Every rule ends here. */
INLINE VALUE RULE(tightened)(VALUE v, NUMBER full) {
    v.unknown &= full;
    v.value &= full & ~v.unknown;
    if (v.low < v.value) v.low = v.value;
    if (v.high > (v.value | v.unknown)) v.high = v.value | v.unknown;
    NUMBER settled = v.unknown & ~RULE(ones)(RULE(length)(v.low ^ v.high));
    v.value |= v.low & settled;
    v.unknown ^= settled;
    v.secret &= v.unknown;
    return v.unknown ? v : RULE(exactly)(v.value);
}

/* The true results lie from `least` to `span` above it. That survives reduction to the width only
 * if they all wrap equally often. */
INLINE VALUE RULE(wrapped)(VALUE v, NUMBER least, NUMBER span, bool overflows, NUMBER full) {
    least &= full;
    bool fits = !overflows && span <= full - least;
    v.low = fits ? least : 0;
    v.high = fits ? least + span : full;
    return RULE(tightened)(v, full);
}

INLINE NUMBER RULE(all_or_none)(VALUE a, VALUE b) {
    return a.secret | b.secret ? ~(NUMBER)0 : 0;
}

INLINE VALUE RULE (and)(VALUE a, VALUE b, NUMBER full) {
    if (!((a.value | a.unknown) & ~b.value)) return a;
    if (!((b.value | b.unknown) & ~a.value)) return b;
    NUMBER value = a.value & b.value, possible = (a.value | a.unknown) & (b.value | b.unknown);
    NUMBER high = a.high < b.high ? a.high : b.high;
    return RULE(tightened)((VALUE){value, possible ^ value, a.secret | b.secret, 0, high}, full);
}

INLINE VALUE RULE(or)(VALUE a, VALUE b, NUMBER full) {
    if (!a.high || !b.high) return a.high ? a : b;
    NUMBER value = a.value | b.value, unknown = (a.unknown | b.unknown) & ~value;
    NUMBER low = a.low > b.low ? a.low : b.low;
    return RULE(tightened)((VALUE){value, unknown, a.secret | b.secret, low, full}, full);
}

INLINE VALUE RULE (xor)(VALUE a, VALUE b, NUMBER full) {
    if (!a.high || !b.high) return a.high ? a : b;
    VALUE v = {a.value ^ b.value, a.unknown | b.unknown, a.secret | b.secret, 0, full};
    /* A constant that flips none or all of the bits that vary keeps or reverses the order. */
    NUMBER varying = RULE(ones)(RULE(length)(a.low ^ a.high)), flipped = b.value & varying;
    if (!b.unknown && !flipped) v.low = a.low ^ b.value, v.high = a.high ^ b.value;
    if (!b.unknown && flipped == varying) v.low = a.high ^ b.value, v.high = a.low ^ b.value;
    return RULE(tightened)(v, full);
}

/* A carry is known where the least and the greatest sums agree on it. */
INLINE VALUE RULE(add)(VALUE a, VALUE b, NUMBER full) {
    NUMBER least = a.value + b.value, span;
    NUMBER unknown = ((least + a.unknown + b.unknown) ^ least) | a.unknown | b.unknown;
    bool overflows = __builtin_add_overflow(a.high - a.low, b.high - b.low, &span);
    VALUE v = {least, unknown, RULE(upward)(a.secret | b.secret), 0, 0};
    return RULE(wrapped)(v, a.low + b.low, span, overflows, full);
}

INLINE VALUE RULE(sub)(VALUE a, VALUE b, NUMBER full) {
    NUMBER base = a.value - b.value, span;
    NUMBER unknown = ((base + a.unknown) ^ (base - b.unknown)) | a.unknown | b.unknown;
    bool overflows = __builtin_add_overflow(a.high - a.low, b.high - b.low, &span);
    VALUE v = {base, unknown, RULE(upward)(a.secret | b.secret), 0, 0};
    return RULE(wrapped)(v, a.low - b.high, span, overflows, full);
}

/* The bits of a product that these bits of its factors can affect. */
INLINE NUMBER RULE(product_reach)(VALUE a, VALUE b, NUMBER a_bits, NUMBER b_bits) {
    NUMBER a_may = a.value | a.unknown, b_may = b.value | b.unknown;
    return RULE(upward)(a_bits * (b_may & (0 - b_may)) | b_bits * (a_may & (0 - a_may)));
}

/* Gives `v` the bounds of `a` times a factor between these two. */
INLINE VALUE RULE(scaled)(VALUE v, VALUE a, NUMBER least, NUMBER most, NUMBER full) {
    NUMBER first, second, span;
    bool overflows = __builtin_mul_overflow(a.high - a.low, most, &first);
    overflows |= __builtin_mul_overflow(a.low, most - least, &second);
    overflows |= __builtin_add_overflow(first, second, &span);
    return RULE(wrapped)(v, a.low * least, span, overflows, full);
}

INLINE VALUE RULE(mul)(VALUE a, VALUE b, NUMBER full) {
    VALUE v = {a.value * b.value, RULE(product_reach)(a, b, a.unknown, b.unknown),
               RULE(product_reach)(a, b, a.secret, b.secret), 0, 0};
    return RULE(scaled)(v, a, b.low, b.high, full);
}

INLINE VALUE RULE(clmul)(VALUE a, VALUE b, NUMBER full) {
    if (!(a.unknown | b.unknown) || !a.high || !b.high) {
        NUMBER product = 0;
        for (NUMBER rest = b.value; rest; rest &= rest - 1)
            product ^= a.value * (rest & (0 - rest));
        return RULE(exactly)(product & full);
    }
    NUMBER unknown = RULE(product_reach)(a, b, a.value | a.unknown, b.value | b.unknown);
    unknown &= RULE(ones)(RULE(length)(a.high) + RULE(length)(b.high) - 1);
    VALUE v = {0, unknown, RULE(product_reach)(a, b, a.secret, b.secret), 0, full};
    return RULE(tightened)(v, full);
}

INLINE VALUE RULE(div)(VALUE a, VALUE b, NUMBER full) {
    if (!b.high) return RULE(exactly)(full);
    VALUE v = {0, full, RULE(all_or_none)(a, b), 0, full};
    if (b.low) v.low = a.low / b.high, v.high = a.high / b.low;
    return RULE(tightened)(v, full);
}

INLINE VALUE RULE(rem)(VALUE a, VALUE b, NUMBER full) {
    if (!(a.unknown | b.unknown)) return RULE(exactly)(b.value ? a.value % b.value : a.value);
    NUMBER high = b.low && b.high - 1 < a.high ? b.high - 1 : a.high;
    return RULE(tightened)((VALUE){0, full, RULE(all_or_none)(a, b), 0, high}, full);
}

INLINE VALUE RULE(shl)(VALUE a, VALUE b, NUMBER full) {
    VALUE v = {RULE(left)(a.value, b.low), RULE(left)(a.unknown, b.low),
               RULE(left)(a.secret, b.low), 0, full};
    if (b.unknown) {
        NUMBER unknown = RULE(left)(RULE(upward)(a.value | a.unknown), b.low);
        v = (VALUE){0, unknown, RULE(all_or_none)(a, b), 0, full};
    }
    if (b.high >= BITS) return RULE(tightened)(v, full);
    return RULE(scaled)(v, a, RULE(left)(1, b.low), RULE(left)(1, b.high), full);
}

INLINE VALUE RULE(shr)(VALUE a, VALUE b, NUMBER full) {
    VALUE v = {RULE(right)(a.value, b.low), RULE(right)(a.unknown, b.low),
               RULE(right)(a.secret, b.low), RULE(right)(a.low, b.high),
               RULE(right)(a.high, b.low)};
    if (b.unknown) v.value = 0, v.unknown = full, v.secret = RULE(all_or_none)(a, b);
    return RULE(tightened)(v, full);
}

/* Shifts a mask as `sar` would. */
INLINE NUMBER RULE(signed_right)(NUMBER x, NUMBER by, NUMBER full) {
    return RULE(right)(x, by) | (x > full >> 1 ? ~RULE(right)(full, by) : 0);
}

INLINE VALUE RULE(sar)(VALUE a, VALUE b, NUMBER full) {
    if (a.high <= full >> 1 || !b.high) return RULE(shr)(a, b, full);
    VALUE v = {0, full, RULE(all_or_none)(a, b), 0, full};
    if (!b.unknown) {
        v.value = RULE(signed_right)(a.value, b.value, full);
        v.unknown = RULE(signed_right)(a.unknown, b.value, full);
        v.secret = RULE(signed_right)(a.secret, b.value, full);
    }
    return RULE(tightened)(v, full);
}

INLINE VALUE RULE(eq)(VALUE a, VALUE b, NUMBER full) {
    (void)full;
    NUMBER unknown = a.unknown | b.unknown;
    if ((a.value ^ b.value) & ~unknown || a.high < b.low || b.high < a.low) return RULE(exactly)(0);
    return unknown ? (VALUE){0, 1, RULE(all_or_none)(a, b) & 1, 0, 1} : RULE(exactly)(1);
}

INLINE VALUE RULE(less)(VALUE a, VALUE b, NUMBER full) {
    (void)full;
    if (a.high < b.low || a.low >= b.high) return RULE(exactly)(a.high < b.low);
    return (VALUE){0, 1, RULE(all_or_none)(a, b) & 1, 0, 1};
}

/* Here and below, `full` is a mask of the result's width. */
INLINE VALUE RULE(extract)(VALUE a, uint32_t low, NUMBER full) {
    VALUE v = {RULE(right)(a.value, low), RULE(right)(a.unknown, low), RULE(right)(a.secret, low),
               RULE(right)(a.low, low), RULE(right)(a.high, low)};
    return RULE(wrapped)(v, v.low, v.high - v.low, false, full);
}

#undef BITS
