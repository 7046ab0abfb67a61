/* The permutation on 64-bit words, and the choice of a variant for this CPU. */
#include "../common/cpu.h"

typedef uint64_t word;
#define WORD_TARGET
#include "word_round.h"

int char2_icepole_permute_scalar(uint64_t state[20], unsigned rounds) {
    if (rounds > FULL_ROUNDS) return CHAR2_ICEPOLE_MISUSE;
    for (unsigned i = 0; i < rounds; i++) word_round(state, round_constants[i]);
    return 0;
}

/* Looks up each of a row's 64 slices. */
static void psi_by_table(uint64_t *z, const uint64_t m[5]) {
    static const uint8_t sbox[32] = {31, 9,  18, 11, 5,  12, 22, 15, 10, 3,  24, 1,  13, 4,  30, 7,
                                     20, 21, 6,  23, 17, 16, 2,  19, 26, 27, 8,  25, 29, 28, 14, 0};
    const uint64_t lowest_bits = 0x0101010101010101;
    for (int y = 0; y < 5; y++) z[4 * y] = 0;
    /* Each pass gathers eight slices, one in each byte. */
    for (int bit = 0; bit < 8; bit++) {
        uint64_t in = 0, out = 0;
        for (int y = 0; y < 5; y++) in |= (m[y] >> bit & lowest_bits) << y;
        for (int at = 0; at < 64; at += 8)
            out |= (uint64_t)sbox[in >> at & 31] << at; /* LEAK: address */
        for (int y = 0; y < 5; y++) z[4 * y] |= (out >> y & lowest_bits) << bit;
    }
}

static void round_by_table(uint64_t state[WORDS], uint64_t constant) {
    uint64_t rows[4][5];
    linear_layer(rows, state);
    for (int x = 0; x < 4; x++) psi_by_table(state + x, rows[x]);
    state[0] ^= constant;
    char2_wipe(rows, sizeof rows);
}

int char2_icepole_permute_table_var(uint64_t state[20], unsigned rounds) {
    if (rounds > FULL_ROUNDS) return CHAR2_ICEPOLE_MISUSE;
    for (unsigned i = 0; i < rounds; i++) round_by_table(state, round_constants[i]);
    return 0;
}

static int permute_one_by_one(uint64_t states[STREAMS * WORDS], unsigned rounds) {
    if (rounds > FULL_ROUNDS) return CHAR2_ICEPOLE_MISUSE;
    uint64_t state[WORDS];
    for (int j = 0; j < STREAMS; j++) {
        for (int i = 0; i < WORDS; i++) state[i] = states[STREAMS * i + j];
        char2_icepole_permute_scalar(state, rounds);
        for (int i = 0; i < WORDS; i++) states[STREAMS * i + j] = state[i];
    }
    char2_wipe(state, sizeof state);
    return 0;
}

int char2_icepole_permute(uint64_t state[20], unsigned rounds) {
    return CHAR2_DISPATCH(AVX2, char2_icepole_permute_avx2, char2_icepole_permute_scalar)(state,
                                                                                          rounds);
}

int char2_icepole_permute_x4(uint64_t states[80], unsigned rounds) {
    return CHAR2_DISPATCH(AVX2, char2_icepole_permute_x4_avx2, permute_one_by_one)(states, rounds);
}
