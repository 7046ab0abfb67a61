/* Reducing a secret modulo 3329: the divide instruction, against Barrett's multiplication. */
#include "pair.h"

enum { MODULUS = 3329 };

KERNEL uint64_t reduce_var(const uint64_t *secret, const uint64_t *known) {
    uint64_t modulus = MODULUS;
    __asm__("" : "+r"(modulus)); /* A known divisor would become a multiplication. */
    return (*secret ^ *known) % modulus;
}

KERNEL uint64_t reduce(const uint64_t *secret, const uint64_t *known) {
    uint64_t value = *secret ^ *known;
    uint64_t quotient = (uint64_t)((unsigned __int128)value * (UINT64_MAX / MODULUS) >> 64);
    uint64_t excess = value - quotient * MODULUS - MODULUS;
    return excess + (MODULUS & mask_of(excess >> 63));
}

CALIBRATION_PAIR(division, reduce_var, reduce, uint64_t, 1)
