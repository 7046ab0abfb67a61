/* ISW's product and the pairwise refresh, on any type of word.
 * The including file defines `word`, WORD_TARGET, and SEAL as a value barrier for a word.
 *
 * The order of the XORs is the whole point, and C lets a compiler change it: both gcc and Clang add
 * the two cross products before the random word, which unmasks an operand. So each value is sealed.
 * A sealed load also keeps several shares from travelling in one wide register. */
#include "../common/compiler.h"
#include "arguments.h"

enum { MAX_PAIRS = CHAR2_MAX_SHARES * (CHAR2_MAX_SHARES - 1) / 2 };

CHAR2_INLINE size_t pairs_of(size_t shares) {
    return shares * (shares - 1) / 2;
}

CHAR2_INLINE WORD_TARGET word sealed(word value) {
    SEAL(value);
    return value;
}

/* c overlaps neither operand. */
CHAR2_INLINE WORD_TARGET void isw_and(word *c, const word *a, const word *b, const word *random,
                                      size_t shares) {
    for (size_t i = 0; i < shares; i++) c[i] = sealed(a[i] & b[i]);
    for (size_t i = 0; i < shares; i++) {
        const word a_i = a[i], b_i = b[i];
        word c_i = c[i];
        for (size_t j = i + 1; j < shares; j++) {
            const word r = *random++;
            c_i = sealed(c_i ^ r);
            const word half = sealed(r ^ sealed(a_i & b[j]));
            c[j] = sealed(c[j] ^ sealed(half ^ sealed(a[j] & b_i)));
        }
        c[i] = c_i;
    }
}

CHAR2_INLINE WORD_TARGET void refresh(word *a, const word *random, size_t shares) {
    for (size_t i = 0; i < shares; i++) {
        word a_i = a[i];
        for (size_t j = i + 1; j < shares; j++) {
            const word r = *random++;
            a_i = sealed(a_i ^ r);
            a[j] = sealed(a[j] ^ r);
        }
        a[i] = a_i;
    }
}
