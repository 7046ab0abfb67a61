/* Defines the targets NAME_var and NAME, which pass `leaky` and `twin` the same arguments:
 * kernel(secret, known), an array of each that holds `count` values of `type`. */
#ifndef DUDECT_PAIR_H
#define DUDECT_PAIR_H

#include <ctaudit.h>

/* calibrate.py lists REPEATS, to check each kernel many times in one program. */
#ifdef REPEATS
#define REPEATED_TARGET(name) CT_TARGET_EACH(name, repeat, REPEATS)
#else
#define REPEATED_TARGET(name) CT_TARGET(name)
#endif

/* A kernel stays out of line, so that it is measured in one form. */
#define KERNEL __attribute__((noinline)) static

#define KERNEL_TARGET(name, kernel, type, count) \
    REPEATED_TARGET(name) {                      \
        type secret[count], known[count];        \
        uint64_t result = 0;                     \
        ct_secret(secret, sizeof secret);        \
        ct_public(known, sizeof known);          \
        CT_RUN(result = kernel(secret, known));  \
        ct_output(&result, sizeof result);       \
    }

#define CALIBRATION_PAIR(name, leaky, twin, type, count) \
    KERNEL_TARGET(name##_var, leaky, type, count)        \
    KERNEL_TARGET(name, twin, type, count)

/* All ones if the low bit is set. The barrier keeps the compiler from making a branch of it. */
static inline uint64_t mask_of(uint64_t bit) {
    uint64_t mask = 0 - (bit & 1);
    __asm__("" : "+r"(mask));
    return mask;
}

#endif
