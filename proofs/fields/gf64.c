#include "claims.h"

FLAT(gf64, uint8_t, 6)
ON_X86(MUL_ARRAY(gf64, _shuffle, AVX2, uint8_t, 64 + 11))
TOWER(gf64_tower, gf4096)
