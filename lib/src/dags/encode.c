/* The product with a matrix of dyadic blocks, from their first rows alone. */
#include "scheme.h"

static void unpack(const dags *p, uint8_t *symbols, const uint8_t *pk) {
    unsigned pending = 0, count = 0;
    for (size_t i = 0; i < p->public_key_bytes; i++) {
        pending = pending << 8 | pk[i];
        for (count += 8; count >= p->bits; count -= (unsigned)p->bits)
            *symbols++ = (uint8_t)(pending >> (count - p->bits)) & symbol_mask(p);
    }
}

/* Row i of every row of blocks is permuted alike, so the sum is permuted instead: s times in all.
 */
void char2_dags_encode(const dags *p, uint8_t *word, const uint8_t *pk) {
    const size_t size = p->n - p->k;
    uint8_t first_rows[MAX_KEY_SYMBOLS], *const checks = word + p->k;
    unpack(p, first_rows, pk);
    memset(checks, 0, size);
    for (size_t step = 0; step < p->s; char2_dags_permute(p, checks, size, ++step)) {
        const uint8_t *row = first_rows;
        for (size_t at = gray(step); at < p->k; at += p->s, row += size)
            p->field->symbols_mul_add(checks, word[at], row, size);
    }
}
