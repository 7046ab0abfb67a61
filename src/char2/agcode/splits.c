/* The cost2 of the systematic forms (I | A) of a [2k, k] code over GF(16), for k up to 16.
 *
 * Reordering the points within either half only permutes the rows or columns of A, which keeps
 * its cost. So a trial is a split: a mask of the k positions that come first. A column is one word
 * of nibbles, and so a row operation on it is one look-up among the multiples of the pivot. */
#include <stdint.h>

enum { MAX_DIMENSION = 16, MAX_LENGTH = 32, NOT_SYSTEMATIC = 255 };

#define LOW_BITS UINT64_C(0x1111111111111111)

static const uint8_t INVERSES[16] = {0, 1, 9, 14, 13, 11, 7, 6, 15, 2, 12, 5, 10, 4, 3, 8};

static uint64_t doubled(uint64_t nibbles) {
    uint64_t carries = nibbles >> 3 & LOW_BITS;
    return ((nibbles & 7 * LOW_BITS) << 1) ^ carries * 3;
}

static void tabulate(uint64_t multiples[16], uint64_t nibbles) {
    multiples[0] = 0;
    for (int bit = 1; bit < 16; bit <<= 1, nibbles = doubled(nibbles))
        for (int i = 0; i < bit; i++) multiples[bit + i] = multiples[i] ^ nibbles;
}

static uint64_t scaled(uint64_t nibbles, unsigned factor) {
    uint64_t product = 0;
    for (int bit = 0; bit < 4; bit++, nibbles = doubled(nibbles))
        product ^= nibbles & -(uint64_t)(factor >> bit & 1);
    return product;
}

/* Leaves A, with its rows in some order, in the second half. Returns 0 if there is no A. */
static int eliminate(uint64_t *columns, int dimension) {
    uint64_t unused_rows = UINT64_MAX, multiples[16];
    for (int i = 0; i < dimension; i++) {
        uint64_t pivot = columns[i];
        if (!(pivot & unused_rows)) return 0;
        int shift = __builtin_ctzll(pivot & unused_rows) & ~3;
        unused_rows &= ~(UINT64_C(15) << shift);
        tabulate(multiples, scaled(pivot ^ UINT64_C(1) << shift, INVERSES[pivot >> shift & 15]));
        for (int j = i + 1; j < 2 * dimension; j++)
            columns[j] ^= multiples[columns[j] >> shift & 15];
    }
    return 1;
}

static int cost2(const uint64_t *columns, int dimension) {
    uint8_t counts[MAX_DIMENSION][16] = {{0}}, most[16] = {0};
    for (int j = 0; j < dimension; j++)
        for (int i = 0; i < MAX_DIMENSION; i++) counts[i][columns[j] >> 4 * i & 15]++;
    for (int i = 0; i < dimension; i++)
        for (int c = 0; c < 16; c++) most[c] = counts[i][c] > most[c] ? counts[i][c] : most[c];
    int cost = most[1];
    for (int c = 2; c < 16; c++) cost += most[c] + (most[c] != 0);
    return cost;
}

/* Each split has `dimension` bits set. Its cost is NOT_SYSTEMATIC if those columns are dependent.
 */
void split_costs(uint8_t *costs, const uint32_t *splits, int count, const uint64_t *columns,
                 int dimension) {
    uint64_t ordered[MAX_LENGTH] = {0};
    for (int trial = 0; trial < count; trial++) {
        uint32_t first = splits[trial], second = ~first;
        for (int i = 0; i < dimension; i++, first &= first - 1, second &= second - 1) {
            ordered[i] = columns[__builtin_ctz(first)];
            ordered[dimension + i] = columns[__builtin_ctz(second)];
        }
        costs[trial] =
            eliminate(ordered, dimension) ? cost2(ordered + dimension, dimension) : NOT_SYSTEMATIC;
    }
}

/* Replaces each rank, below (2 dimension choose dimension), with the split of that rank. */
void unrank_splits(uint32_t *ranks, int count, int dimension) {
    uint32_t choose[MAX_LENGTH][MAX_DIMENSION + 1] = {{1}};
    for (int n = 1; n < MAX_LENGTH; n++)
        for (int k = 0; k <= MAX_DIMENSION; k++)
            choose[n][k] = k ? choose[n - 1][k - 1] + choose[n - 1][k] : 1;
    for (int trial = 0; trial < count; trial++) {
        uint32_t rank = ranks[trial], split = 0, left = dimension;
        for (int position = 2 * dimension - 1; position >= 0; position--) {
            uint32_t without = choose[position][left], taken = rank >= without;
            rank -= without & -taken;
            left -= taken;
            split |= taken << position;
        }
        ranks[trial] = split;
    }
}
