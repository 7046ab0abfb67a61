/* The permutation's constants, which all its variants share. */
#ifndef CHAR2_ICEPOLE_PERMUTATION_H
#define CHAR2_ICEPOLE_PERMUTATION_H

#include "char2/icepole.h"

enum { WORDS = 20, STREAMS = 4, SHORT_ROUNDS = 6, FULL_ROUNDS = 12 };

static const uint64_t round_constants[FULL_ROUNDS] = {
    0x0091A2B3C4D5E6F7, 0x0048D159E26AF37B, 0x002468ACF13579BD, 0x00123456F89ABCDE,
    0x00091A2BFC4D5E6F, 0x00048D15FE26AF37, 0x0002468AFF13579B, 0x000123457F89ABCD,
    0x000091A2BFC4D5E6, 0x000048D1DFE26AF3, 0x00002468EFF13579, 0x00001234F7F89ABC};

/* Calls COLUMN(y, rho's offsets for x = 0 to 3) for each y. */
#define EACH_COLUMN(COLUMN)   \
    COLUMN(0, 0, 1, 62, 28)   \
    COLUMN(1, 36, 44, 6, 55)  \
    COLUMN(2, 3, 10, 43, 25)  \
    COLUMN(3, 41, 45, 15, 21) \
    COLUMN(4, 18, 2, 61, 56)

/* Mu's only multipliers are 2 = t and 18 = 1/t, modulo t^5 + t^2 + 1. These give coefficient y of
 * a product, where the operand's coefficients are `stride` words apart. */
#define TIMES_T(v, stride, y) TIMES_T_##y(v, stride)
#define TIMES_T_0(v, stride) v[4 * stride]
#define TIMES_T_1(v, stride) v[0]
#define TIMES_T_2(v, stride) (v[stride] ^ v[4 * stride])
#define TIMES_T_3(v, stride) v[2 * stride]
#define TIMES_T_4(v, stride) v[3 * stride]

#define OVER_T(v, stride, y) OVER_T_##y(v, stride)
#define OVER_T_0(v, stride) v[stride]
#define OVER_T_1(v, stride) (v[2 * stride] ^ v[0])
#define OVER_T_2(v, stride) v[3 * stride]
#define OVER_T_3(v, stride) v[4 * stride]
#define OVER_T_4(v, stride) v[0]

#define ROTATE(value, count) ((value) << (count) | (value) >> ((64 - (count)) & 63))

#endif
