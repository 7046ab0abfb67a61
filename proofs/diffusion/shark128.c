#include "shark.h"

#define BOTH_WAYS(suffix, batch, cpu) \
    CIPHER(128, encrypt, suffix, cpu) \
    CIPHER(128, decrypt, suffix, cpu)

BOTH_WAYS(, 0, ANY)
EACH_VARIANT(BOTH_WAYS)
