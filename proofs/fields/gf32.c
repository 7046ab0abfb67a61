#include "claims.h"

FLAT(gf32, uint8_t, 5)
ON_X86(MUL_ARRAY(gf32, _shuffle, AVX2, uint8_t, 64 + 11))
TOWER(gf32_tower, gf1024)
