#include "claims.h"

FLAT(gf4096, uint16_t, 12)
