/* Keys and S-boxes in standard C. The S-boxes are circuits on planes: a plane is a word that holds
 * the same bit of many inputs. Their loops branch only on constant tables, and unroll to XORs. */
#include "kernels.h"

#include "generated/words.h"

#define CPU_SUFFIX _portable
#define AES_SUFFIX _bitsliced

CHAR2_INLINE void row_add_key(word row[2], const uint8_t key[16]) {
    row[0] ^= load_word(key);
    row[1] ^= load_word(key + 8);
}

CHAR2_INLINE void slices_add_key(word slices[16], const uint8_t key[16]) {
    for (int j = 0; j < 16; j++) {
        word repeated = key[j];
        repeated |= repeated << 8;
        /* Otherwise these shifts become a multiplication, whose time varies on some CPUs. */
        CHAR2_BARRIER(repeated);
        repeated |= repeated << 16;
        CHAR2_BARRIER(repeated);
        slices[j] ^= repeated | repeated << 32;
    }
}

/* The sum of the planes whose entry in `images` has the given bit. */
CHAR2_INLINE word select_sum(const word *planes, const uint8_t *images, int count, int bit) {
    word sum = 0;
    CHAR2_UNROLL
    for (int i = 0; i < count; i++)
        if (images[i] >> bit & 1) sum ^= planes[i];
    return sum;
}

/* Any map from 4 bits to 4 bits, given its algebraic normal form. */
CHAR2_INLINE void evaluate(word x[4], const uint8_t normal_form[16]) {
    word monomials[16] = {~(word)0, x[0], x[1], x[0] & x[1]};
    CHAR2_UNROLL
    for (int m = 0; m < 4; m++) {
        monomials[m + 4] = monomials[m] & x[2];
        monomials[m + 8] = monomials[m] & x[3];
        monomials[m + 12] = monomials[m + 4] & x[3];
    }
    CHAR2_UNROLL
    for (int bit = 0; bit < 4; bit++) x[bit] = select_sum(monomials, normal_form, 16, bit);
}

CHAR2_INLINE word map_each_nibble(word x, const uint8_t normal_form[16]) {
    const word ones = 0x1111111111111111;
    word bits[4] = {x, x >> 1, x >> 2, x >> 3};
    evaluate(bits, normal_form);
    return (bits[0] & ones) | (bits[1] & ones) << 1 | (bits[2] & ones) << 2 | (bits[3] & ones) << 3;
}

static void present_layer(word *state, size_t words, bool inverse) {
    for (size_t n = 0; n < words; n++)
        state[n] = inverse ? map_each_nibble(state[n], present_normal_form[1])
                           : map_each_nibble(state[n], present_normal_form[0]);
}

/* r = x * y in GF(2^4), with a^4 = a + 1. */
CHAR2_INLINE void multiply_planes(word r[4], const word x[4], const word y[4]) {
    word y03 = y[0] ^ y[3], y23 = y[2] ^ y[3], y12 = y[1] ^ y[2];
    r[0] = (x[0] & y[0]) ^ (x[1] & y[3]) ^ (x[2] & y[2]) ^ (x[3] & y[1]);
    r[1] = (x[0] & y[1]) ^ (x[1] & y03) ^ (x[2] & y23) ^ (x[3] & y12);
    r[2] = (x[0] & y[2]) ^ (x[1] & y[1]) ^ (x[2] & y03) ^ (x[3] & y23);
    r[3] = (x[0] & y[3]) ^ (x[1] & y[2]) ^ (x[2] & y[1]) ^ (x[3] & y03);
}

/* 1 / (i + k w) = (j + k w) / (i j + zeta k^2), with j = i + k. */
CHAR2_INLINE void invert_planes(word x[8]) {
    word j[4], k[4], norm[4];
    CHAR2_UNROLL
    for (int bit = 0; bit < 4; bit++) {
        k[bit] = x[bit + 4];
        j[bit] = x[bit] ^ k[bit];
    }
    multiply_planes(norm, x, j);
    CHAR2_UNROLL
    for (int bit = 0; bit < 4; bit++) norm[bit] ^= select_sum(k, zeta_times_square, 4, bit);
    evaluate(norm, reciprocal_normal_form);
    multiply_planes(x, j, norm);
    multiply_planes(x + 4, k, norm);
}

CHAR2_INLINE void map_planes(word x[8], const uint8_t affine_map[9]) {
    const word in[9] = {x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], ~(word)0};
    CHAR2_UNROLL
    for (int bit = 0; bit < 8; bit++) x[bit] = select_sum(in, affine_map, 9, bit);
}

/* Turns 64 bytes into 8 planes, and back. */
CHAR2_INLINE void transpose_bits(word x[8]) {
    swap_stage(x, 1, 1, 0x5555555555555555);
    swap_stage(x, 2, 2, 0x3333333333333333);
    swap_stage(x, 4, 4, 0x0f0f0f0f0f0f0f0f);
}

static void aes_on_eight_words(word x[8], bool inverse) {
    transpose_bits(x);
    if (inverse)
        map_planes(x, aes_affine_maps[1][0]);
    else
        map_planes(x, aes_affine_maps[0][0]);
    invert_planes(x);
    if (inverse)
        map_planes(x, aes_affine_maps[1][1]);
    else
        map_planes(x, aes_affine_maps[0][1]);
    transpose_bits(x);
}

/* `words` is 2 or a multiple of 8. */
CHAR2_INLINE void aes_layer(word *state, size_t words, bool inverse) {
    if (words == 2) {
        word padded[8] = {state[0], state[1]};
        aes_on_eight_words(padded, inverse);
        state[0] = padded[0];
        state[1] = padded[1];
        char2_wipe(padded, sizeof padded);
        return;
    }
    for (size_t n = 0; n < words; n += 8) aes_on_eight_words(state + n, inverse);
}

#include "network.h"
