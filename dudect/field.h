/* Constant-time shift-and-add multiplication in a small binary field. */
#ifndef DUDECT_FIELD_H
#define DUDECT_FIELD_H

#include "pair.h"

static inline uint64_t field_multiply(uint64_t a, uint64_t b, unsigned bits, uint64_t polynomial) {
    uint64_t product = 0;
    for (unsigned i = 0; i < bits; i++) {
        product ^= a & mask_of(b >> i);
        a = a << 1 ^ (polynomial & mask_of(a >> (bits - 1)));
    }
    return product;
}

#endif
