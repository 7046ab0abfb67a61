/* The exact minimum distance of a linear code over a binary field of at most 256 elements.
 *
 * The search decides, column by column, whether the word is zero there. A zero cuts the subcode
 * by one dimension, and a non-zero spends one unit of weight. Once two dimensions are left, one
 * pass over the remaining columns finds the lightest word.
 *
 * By the cycle lemma, a word of weight at most w and length n has a rotation in which every prefix
 * of length l has weight at most l w / n. So the caller tries each rotation of the columns, and
 * the search drops any heavier prefix. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FIELD = 256 };

typedef struct {
    const uint8_t *products, *inverses;
    int field_size, length;
    int best;         /* the least weight so far */
    uint8_t *support; /* of that word */
    uint8_t *spent;   /* which of the decided columns are non-zero */
    const atomic_int *stop;
    uint8_t votes[MAX_FIELD + 1];
} search;

static const uint8_t *times(const search *s, unsigned factor) {
    return s->products + factor * s->field_size;
}

/* The combinations of two rows that vanish in a column (a, b) depend only on b / a. */
static unsigned slope(const search *s, uint8_t a, uint8_t b) {
    return a ? times(s, s->inverses[a])[b] : MAX_FIELD;
}

static void finish(search *s, const uint8_t *rows, int dimension, int column, int weight) {
    const uint8_t *a = rows, *b = rows + (dimension - 1) * s->length;
    unsigned winner = MAX_FIELD + 1;
    int most = 0;
    for (int j = column; j < s->length; j++) {
        if (!(a[j] | b[j])) continue;
        weight++;
        if (dimension == 1) continue;
        unsigned candidate = slope(s, a[j], b[j]);
        if (++s->votes[candidate] > most) {
            most = s->votes[candidate];
            winner = candidate;
        }
    }
    memset(s->votes, 0, s->field_size);
    s->votes[MAX_FIELD] = 0;
    if (weight - most >= s->best) return;
    s->best = weight - most;
    memcpy(s->support, s->spent, column);
    for (int j = column; j < s->length; j++)
        s->support[j] = (a[j] | b[j]) && slope(s, a[j], b[j]) != winner;
}

/* Writes a basis, one row shorter, of the words that vanish in the column. */
static void shorten(const search *s, uint8_t *restrict out, const uint8_t *rows, int dimension,
                    int pivot_row, int column) {
    const int length = s->length;
    const uint8_t *pivot = rows + pivot_row * length;
    const uint8_t *over_pivot = times(s, s->inverses[pivot[column]]);
    for (int i = 0; i < dimension; i++) {
        if (i == pivot_row) continue;
        const uint8_t *row = rows + i * length, *scaled = times(s, over_pivot[row[column]]);
        for (int j = column + 1; j < length; j++) out[j] = row[j] ^ scaled[pivot[j]];
        out += length;
    }
}

/* The bases of the deeper levels follow `rows` in memory. */
static void descend(search *s, uint8_t *rows, int dimension, int column, int weight) {
    if (dimension > 2 && atomic_load_explicit(s->stop, memory_order_relaxed)) return;
    for (; dimension > 2 && column < s->length; column++) {
        int pivot = 0;
        while (pivot < dimension && !rows[pivot * s->length + column]) pivot++;
        s->spent[column] = 0;
        if (pivot == dimension) continue;
        uint8_t *subcode = rows + dimension * s->length;
        shorten(s, subcode, rows, dimension, pivot, column);
        descend(s, subcode, dimension - 1, column + 1, weight);
        s->spent[column] = 1;
        if (++weight * s->length > (s->best - 1) * (column + 1)) return;
    }
    finish(s, rows, dimension, column, weight);
}

/* Searches one rotation for words lighter than `best`. Returns the new bound, or -1 if memory ran
 * out. If the bound fell, some non-zero word lies within `support`, which has that many ones.
 * The generator has independent rows and at most 255 columns. */
int lighter_word(const uint8_t *generator, int dimension, int length, const uint8_t *products,
                 const uint8_t *inverses, int field_size, int best, uint8_t *support,
                 const atomic_int *stop) {
    uint8_t *memory = calloc(1 + (size_t)dimension * (dimension + 1) / 2, length);
    if (!memory) return -1;
    search s = {products, inverses, field_size, length, best, support, memory, stop, {0}};
    memcpy(memory + length, generator, (size_t)dimension * length);
    descend(&s, memory + length, dimension, 0, 0);
    free(memory);
    return s.best;
}
