/* Boolean masking: the gadgets of Ishai, Sahai and Wagner (ISW), and bitsliced S-box layers.
 *
 * A masked word is `shares` words in a row, whose XOR is its value. With d shares, any d - 1 values
 * that the C code computes are independent of the secrets. A CPU also leaks the difference between
 * values that follow each other in a register, which can halve that: see docs/masking.md.
 *
 * Secret: all shares and all randomness. Public: `shares`, `rounds` and pointers.
 * Results: 0; or -1, with nothing written, if a pointer is null or a count is out of range. */
#ifndef CHAR2_MASKING_H
#define CHAR2_MASKING_H

#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { CHAR2_MIN_SHARES = 2, CHAR2_MAX_SHARES = 20 };

/* The caller's generator. `fill` must write `size` fresh uniform bytes, and cannot fail. */
typedef struct {
    void (*fill)(void *context, void *bytes, size_t size);
    void *context;
} char2_random_source;

#ifdef __cplusplus
}
#endif

#endif
