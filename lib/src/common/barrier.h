/* Value barriers. A compiler that knows a mask to be all zeros or all ones may turn `mask & x`
 * into a branch. It knows nothing about a value that has passed through a barrier. */
#ifndef CHAR2_BARRIER_H
#define CHAR2_BARRIER_H

#include <stdint.h>

/* Hides the value of a uint64_t variable. CHAR2_NO_ASM selects the version in standard C. */
#if defined(__GNUC__) && !defined(CHAR2_NO_ASM)
#define CHAR2_BARRIER(variable) __asm__("" : "+r"(variable))
#else
#define CHAR2_BARRIER(variable)                \
    do {                                       \
        volatile uint64_t hidden = (variable); \
        (variable) = hidden;                   \
    } while (0)
#endif

/* The same for a vector variable, in x86-64 code. */
#define CHAR2_VECTOR_BARRIER(variable) __asm__("" : "+x"(variable))

/* Returns all ones if the bit at the public `position` is set, else zero. */
static inline uint64_t mask_from_bit(uint64_t value, unsigned position) {
    uint64_t mask = 0 - ((value >> position) & 1);
    CHAR2_BARRIER(mask);
    return mask;
}

#endif
