/* ICEPOLE's permutation on shares. The linear steps take each share alone, and the four rows of 64
 * S-boxes make one layer of 256, or eight of 32. */
#include "../common/barrier.h"
#include "../common/cpu.h"
#include "arguments.h"

typedef uint64_t word;
#define WORD_TARGET
#include "../icepole/word_round.h"

enum { BITS = 5, ROWS = 4, PIECES = 2 * ROWS };

/* The S-boxes' inputs, as an _avx2 layer takes them: by bit, by share, and then by piece. */
typedef uint32_t masked_rows[BITS * CHAR2_MAX_SHARES * PIECES];
typedef int substitution(uint32_t *rows, size_t shares, const char2_random_source *random);

static int substitute_by_pieces(uint32_t *rows, size_t shares, const char2_random_source *random) {
    uint32_t piece[BITS * CHAR2_MAX_SHARES];
    for (size_t p = 0; p < PIECES; p++) {
        for (size_t k = 0; k < BITS * shares; k++) {
            uint32_t share = rows[k * PIECES + p];
            CHAR2_BARRIER(share);
            piece[k] = share;
        }
        char2_masked_icepole(piece, shares, random);
        for (size_t k = 0; k < BITS * shares; k++) {
            uint32_t share = piece[k];
            CHAR2_BARRIER(share);
            rows[k * PIECES + p] = share;
        }
    }
    char2_wipe(piece, BITS * shares * sizeof *piece);
    return 0;
}

static int permute(uint64_t *state, unsigned rounds, size_t shares,
                   const char2_random_source *random, substitution *substitute) {
    if (!can_mask(state, shares, random) || rounds > FULL_ROUNDS) return -1;
    struct {
        uint64_t share[WORDS], mixed[ROWS][BITS];
        masked_rows rows;
    } work;
    for (unsigned round = 0; round < rounds; round++) {
        for (size_t i = 0; i < shares; i++) {
            for (size_t w = 0; w < WORDS; w++) work.share[w] = state[w * shares + i];
            linear_layer(work.mixed, work.share);
            for (size_t w = 0; w < WORDS; w++) {
                uint32_t *const halves =
                    work.rows + (w / ROWS * shares + i) * PIECES + w % ROWS * 2;
                halves[0] = (uint32_t)work.mixed[w % ROWS][w / ROWS];
                halves[1] = (uint32_t)(work.mixed[w % ROWS][w / ROWS] >> 32);
            }
        }
        substitute(work.rows, shares, random);
        for (size_t i = 0; i < shares; i++) {
            for (size_t w = 0; w < WORDS; w++) {
                const uint32_t *halves =
                    work.rows + (w / ROWS * shares + i) * PIECES + w % ROWS * 2;
                state[w * shares + i] = halves[0] | (uint64_t)halves[1] << 32;
            }
        }
        state[0] ^= round_constants[round];
    }
    char2_wipe(&work, sizeof work);
    return 0;
}

int char2_masked_icepole_permute_portable(uint64_t *state, unsigned rounds, size_t shares,
                                          const char2_random_source *random) {
    return permute(state, rounds, shares, random, substitute_by_pieces);
}

#if CHAR2_X86_64
int char2_masked_icepole_permute_avx2(uint64_t *state, unsigned rounds, size_t shares,
                                      const char2_random_source *random) {
    return permute(state, rounds, shares, random, char2_masked_icepole_avx2);
}
#endif

int char2_masked_icepole_permute(uint64_t *state, unsigned rounds, size_t shares,
                                 const char2_random_source *random) {
    return CHAR2_DISPATCH(AVX2, char2_masked_icepole_permute_avx2,
                          char2_masked_icepole_permute_portable)(state, rounds, shares, random);
}
