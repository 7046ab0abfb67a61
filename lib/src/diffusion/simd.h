/* Keys and S-boxes for SSSE3 and AVX2. The including file sets CHAR2_WORD_BYTES and the suffixes.
 */
#include "kernels.h"

#include "generated/vectors.h"

/* Turns each row into its two vectors, packed in 8 bytes each, and back. */
CHAR2_INLINE CHAR2_TARGET void row_repack(word *row) {
    static const uint8_t low_nibbles_of_first_half[16] = {15, 15, 15, 15, 15, 15, 15, 15};
    enum { SWAP_HALVES = 0x4e };
    word swapped = CHAR2_INTRINSIC(shuffle_epi32, (native)*row, SWAP_HALVES);
    word difference = (*row >> 4 ^ swapped) & repeat_row(low_nibbles_of_first_half);
    *row ^= difference << 4 ^ CHAR2_INTRINSIC(shuffle_epi32, (native)difference, SWAP_HALVES);
}

CHAR2_INLINE CHAR2_TARGET void row_add_key(word *row, const uint8_t key[16]) {
    *row ^= repeat_row(key);
}

CHAR2_INLINE CHAR2_TARGET void slices_add_key(word slices[16], const uint8_t key[16]) {
    word bytes = repeat_row(key), position = {0};
    CHAR2_UNROLL
    for (int j = 0; j < 16; j++) {
        slices[j] ^= shuffle(bytes, position);
        position += 0x0101010101010101;
    }
}

CHAR2_INLINE CHAR2_TARGET void present_layer(word *state, size_t words, bool inverse) {
    for (size_t n = 0; n < words; n++) state[n] = map_nibbles(present_nibbles[inverse], state[n]);
}

/* Hamburg's inversion, which needs only functions of one nibble. With j = i + k,
 *
 *     p = j + 1 / (1/i + 1/(zeta k))   and   q = i + 1 / (1/j + 1/(zeta k))
 *
 * are the norm of i + k w divided by i + zeta k and by j + zeta k. So the inverse of i + k w is
 * linear in 1/p and 1/q. The tables give 1/0 as 128, which stays 128 or more when a nibble is added
 * and which a shuffle takes to zero: it behaves as infinity, and zero needs no special case. */
CHAR2_INLINE CHAR2_TARGET void aes_layer(word *state, size_t words, bool inverse) {
    for (size_t n = 0; n < words; n++) {
        word x = map_nibbles(aes_before[inverse], state[n]);
        word i = x & 0x0f0f0f0f0f0f0f0f, k = x >> 4 & 0x0f0f0f0f0f0f0f0f, j = i ^ k;
        word shared = look_up(one_over_zeta_times, k);
        word p = j ^ look_up(one_over, look_up(one_over, i) ^ shared);
        word q = i ^ look_up(one_over, look_up(one_over, j) ^ shared);
        state[n] = look_up(aes_after[inverse][0], p) ^ look_up(aes_after[inverse][1], q) ^
                   repeat_row(aes_constant[inverse]);
    }
}

#include "network.h"
