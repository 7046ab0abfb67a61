#include "claims.h"

FLAT(gf256, uint8_t, 8)
