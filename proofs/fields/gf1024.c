#include "claims.h"

FLAT(gf1024, uint16_t, 10)
