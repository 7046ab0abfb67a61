/* Row i of a dyadic block is its first row with entry x moved to x XOR i. In Gray's order, each row
 * follows from the last by exchanging neighbouring runs of one length. */
#include "scheme.h"

static void exchange_within_words(uint8_t *row, size_t size, size_t run) {
    const uint64_t low = run == 1 ? 0x00ff00ff00ff00ff : run == 2 ? 0x0000ffff0000ffff : 0xffffffff;
    for (size_t at = 0; at < size; at += 16) {
        uint64_t words[2];
        memcpy(words, row + at, sizeof words);
        for (size_t i = 0; i < 2; i++)
            words[i] = (words[i] & low) << 8 * run | (words[i] >> 8 * run & low);
        memcpy(row + at, words, sizeof words);
    }
}

static void exchange_words(uint8_t *row, size_t size, size_t run) {
    for (size_t at = 0; at < size; at += 8) {
        if (at & run) continue;
        uint64_t first;
        memcpy(&first, row + at, 8);
        memcpy(row + at, row + at + run, 8);
        memcpy(row + at + run, &first, 8);
    }
}

void char2_dags_permute(const dags *p, uint8_t *row, size_t size, size_t step) {
    const size_t run = gray(step & (p->s - 1)) ^ gray(step - 1);
    if (run < 8)
        exchange_within_words(row, size, run);
    else
        exchange_words(row, size, run);
}
