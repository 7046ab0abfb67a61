/* Multiplying in GF(2^8): a branch on each bit, against a mask. */
#include "field.h"

enum { BITS = 8, POLYNOMIAL = 0x11b };

KERNEL uint64_t multiply_var(const uint8_t *secret, const uint8_t *known) {
    uint64_t a = *known, product = 0;
    for (unsigned i = 0; i < BITS; i++) {
        if (*secret >> i & 1) {
            product ^= a;
            __asm__ __volatile__("" : "+r"(product)); /* Keeps the branch a branch. */
        }
        a = a << 1 ^ (POLYNOMIAL & mask_of(a >> (BITS - 1)));
    }
    return product;
}

KERNEL uint64_t multiply(const uint8_t *secret, const uint8_t *known) {
    return field_multiply(*known, *secret, BITS, POLYNOMIAL);
}

CALIBRATION_PAIR(multiply, multiply_var, multiply, uint8_t, 1)
