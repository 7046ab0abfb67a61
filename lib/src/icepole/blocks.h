/* Loops over full blocks, where long messages spend their time. */
#ifndef CHAR2_ICEPOLE_BLOCKS_H
#define CHAR2_ICEPOLE_BLOCKS_H

#include "../common/bytes.h"
#include "../common/x86.h"
#include "permutation.h"

#include <string.h>

/* ABSORB is for associated data, and has no output. */
typedef enum { ABSORB, ENCRYPT, DECRYPT } operation;

/* The byte after a block: its frame bit, then a 1. */
enum { PAD_FRAME_0 = 2, PAD_FRAME_1 = 3 };

/* The padding of a block when more of its kind follow. */
static inline uint64_t inner_padding(operation op) {
    return op == ABSORB ? PAD_FRAME_0 : PAD_FRAME_1;
}

/* Absorbs, pads and permutes `size` bytes of full blocks, none of them the last of its kind. `rate`
 * is the bytes that all streams take in a step. `out` may be `in`, or before it. */
typedef void block_loop(uint64_t *state, size_t rate, operation op, uint8_t *out, const uint8_t *in,
                        size_t size);

#if CHAR2_X86_64
block_loop char2_icepole_blocks_avx2, char2_icepole_blocks_x4_avx2;

/* Unrolled rounds are no faster, only larger. */
#define KEEP_LOOP _Pragma("GCC unroll 1")

/* Passes the 32 bytes at offset `at` through a piece of the state, and returns the new piece. */
CHAR2_INLINE CHAR2_AVX2 u64x4 exchange_vector(u64x4 piece, operation op, uint8_t *out,
                                              const uint8_t *in, size_t at) {
    u64x4 input = (u64x4)load_u8x32(in + at);
    piece ^= input;
    if (op != ABSORB) store_u8x32(out + at, (u8x32)piece);
    return op == DECRYPT ? input : piece;
}
#endif

#endif
