/* A round with one `word` for each word of the state: uint64_t for one state, or a vector for four.
 * The including file defines `word`, and WORD_TARGET as the attribute that its operators need.
 *
 * Mu's matrix is not MDS: some 2x2 minors vanish, so rows can share sums. For the rows a, b, c, d,
 * let u = b + c/t and v = a + b/t. The products are then
 *     t v + c + d,    a + u + t d,    a + t u + d/t,    v + t c + d,
 * which takes 57 XORs where the plain matrix takes 67. */
#include "../common/compiler.h"
#include "permutation.h"

#define SHARED_SUMS(y, ...)            \
    u[y] = b[4 * y] ^ OVER_T(c, 4, y); \
    v[y] = a[4 * y] ^ OVER_T(b, 4, y);

#define RHO_PI(x, y, offset, value) \
    mixed = (value);                \
    rows[(x + y) % 4][((x + y) % 4 + y + 1) % 5] = ROTATE(mixed, offset);

#define MIX_COLUMN(y, r0, r1, r2, r3)                               \
    RHO_PI(0, y, r0, TIMES_T(v, 1, y) ^ c[4 * y] ^ d[4 * y])        \
    RHO_PI(1, y, r1, a[4 * y] ^ u[y] ^ TIMES_T(d, 4, y))            \
    RHO_PI(2, y, r2, a[4 * y] ^ TIMES_T(u, 1, y) ^ OVER_T(d, 4, y)) \
    RHO_PI(3, y, r3, v[y] ^ TIMES_T(c, 4, y) ^ d[4 * y])

/* Mu, rho and pi. */
CHAR2_INLINE WORD_TARGET void linear_layer(word rows[4][5], const word state[WORDS]) {
    const word *a = state, *b = state + 1, *c = state + 2, *d = state + 3;
    word u[5], v[5], mixed;
    EACH_COLUMN(SHARED_SUMS)
    EACH_COLUMN(MIX_COLUMN)
}

/* The S-box is Keccak's chi, complemented where all five bits are equal. Around a cycle, bits are
 * all equal just when no 0 precedes a 1, and those five tests are chi's own products. */
CHAR2_INLINE WORD_TARGET void psi(word *z, const word m[5]) {
    const word p0 = ~m[1] & m[2], p1 = ~m[2] & m[3], p2 = ~m[3] & m[4], p3 = ~m[4] & m[0],
               p4 = ~m[0] & m[1];
    const word all_equal = ~(p0 | p1 | p2 | p3 | p4);
    z[0] = m[0] ^ p0 ^ all_equal;
    z[4] = m[1] ^ p1 ^ all_equal;
    z[8] = m[2] ^ p2 ^ all_equal;
    z[12] = m[3] ^ p3 ^ all_equal;
    z[16] = m[4] ^ p4 ^ all_equal;
}

CHAR2_INLINE WORD_TARGET void word_round(word state[WORDS], uint64_t constant) {
    word rows[4][5];
    linear_layer(rows, state);
    CHAR2_UNROLL
    for (int x = 0; x < 4; x++) psi(state + x, rows[x]);
    state[0] ^= constant;
}
