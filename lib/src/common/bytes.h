/* Little-endian words at any alignment, on any CPU. Compilers make one move of each.
 * Also the XOR of arrays of words. */
#ifndef CHAR2_BYTES_H
#define CHAR2_BYTES_H

#include "compiler.h"

#include <stddef.h>
#include <stdint.h>

CHAR2_INLINE uint64_t load_le64(const uint8_t *b) {
    return (uint64_t)b[0] | (uint64_t)b[1] << 8 | (uint64_t)b[2] << 16 | (uint64_t)b[3] << 24 |
           (uint64_t)b[4] << 32 | (uint64_t)b[5] << 40 | (uint64_t)b[6] << 48 |
           (uint64_t)b[7] << 56;
}

CHAR2_INLINE void store_le64(uint8_t *bytes, uint64_t word) {
    CHAR2_UNROLL
    for (unsigned i = 0; i < 8; i++) bytes[i] = (uint8_t)(word >> 8 * i);
}

CHAR2_INLINE void add_words(uint64_t *sum, const uint64_t *term, size_t count) {
    for (size_t i = 0; i < count; i++) sum[i] ^= term[i];
}

#endif
