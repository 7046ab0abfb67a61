/* Arrays of 64-bit words, and their little-endian bytes at any alignment. */
#ifndef CHAR2_BYTES_H
#define CHAR2_BYTES_H

#include "compiler.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

CHAR2_INLINE size_t words_for(size_t bits) {
    return (bits + 63) / 64;
}

CHAR2_INLINE uint64_t load_le64(const uint8_t *bytes) {
    uint64_t word = 0;
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    memcpy(&word, bytes, sizeof word);
#else
    for (unsigned i = 0; i < 8; i++) word |= (uint64_t)bytes[i] << 8 * i;
#endif
    return word;
}

CHAR2_INLINE void store_le64(uint8_t *bytes, uint64_t word) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    memcpy(bytes, &word, sizeof word);
#else
    for (unsigned i = 0; i < 8; i++) bytes[i] = (uint8_t)(word >> 8 * i);
#endif
}

CHAR2_INLINE void add_words(uint64_t *sum, const uint64_t *term, size_t count) {
    for (size_t i = 0; i < count; i++) sum[i] ^= term[i];
}

#endif
