/* From the parity checks to the systematic form (M | I), one block at a time.
 *
 * Dyadic blocks form a commutative ring, and the first row of each stands for it. The square of a
 * block is a multiple of I: the square of its row's sum. So it has an inverse just if that sum is
 * not zero, and Gaussian elimination works on 2t rows as over a field. */
#include "scheme.h"

typedef uint8_t check_row[MAX_N];

/* Each power of 1 / (u_0 + v_j) gives a row of high halves and a row of low ones. */
static void write_checks(const dags *p, check_row *rows, const dags_code *code) {
    uint16_t cauchy[MAX_N], entries[MAX_N];
    for (size_t j = 0; j < p->n; j++) {
        cauchy[j] = code->u0 ^ code->v[j];
        entries[j] = code->z[j >> p->block_bits];
    }
    p->field->inv_array(cauchy, p->n);
    for (size_t power = 0; power < p->t; power++) {
        p->field->mul_array(entries, entries, cauchy, p->n);
        for (size_t j = 0; j < p->n; j++) {
            const uint16_t halves = p->field->to_tower(entries[j]);
            rows[2 * power][j] = (uint8_t)(halves >> p->bits);
            rows[2 * power + 1][j] = halves & symbol_mask(p);
        }
    }
}

static uint8_t block_sum(const dags *p, const uint8_t *block) {
    uint8_t sum = 0;
    for (size_t i = 0; i < p->s; i++) sum ^= block[i];
    return sum;
}

/* Eliminates the last block within `size` symbols, which is not read again, by row `pivot`.
 * Returns all ones if it could. Rows below `pivot` have not been pivots yet. */
static uint64_t eliminate(const dags *p, check_row *rows, size_t pivot, size_t size) {
    const dags_arithmetic *field = p->field;
    const size_t column = size - p->s;
    uint8_t factors[2 * MAX_T][MAX_S];
    check_row source;
    memcpy(source, rows[pivot], size);
    for (size_t i = 0; i < pivot; i++)
        add_symbols(source, rows[i], size, equal_mask(block_sum(p, source + column), 0));

    const uint8_t sum = block_sum(p, source + column);
    memset(factors[pivot], 0, p->s);
    field->symbols_mul_add(factors[pivot], field->symbol_inv(field->symbol_mul(sum, sum)),
                           source + column, p->s);
    memset(rows[pivot], 0, size);
    for (size_t step = 0; step < p->s; char2_dags_permute(p, source, size, ++step))
        field->symbols_mul_add(rows[pivot], factors[pivot][gray(step)], source, size);

    memcpy(source, rows[pivot], size);
    for (size_t i = 0; i < 2 * p->t; i++) memcpy(factors[i], rows[i] + column, p->s);
    for (size_t step = 0; step < p->s; char2_dags_permute(p, source, column, ++step))
        for (size_t i = 0; i < 2 * p->t; i++)
            if (i != pivot) field->symbols_mul_add(rows[i], factors[i][gray(step)], source, column);
    return ~equal_mask(sum, 0);
}

/* The first row of each row of blocks in M's transpose, the highest bit first. A dyadic block is
 * its own transpose. */
static void pack(const dags *p, uint8_t *pk, check_row *rows, uint8_t keep) {
    unsigned pending = 0, count = 0;
    for (size_t column = 0; column < p->k; column += p->s) {
        for (size_t j = 0; j < p->n - p->k; j++) {
            pending = pending << p->bits | rows[j >> p->block_bits][column + (j & (p->s - 1))];
            count += (unsigned)p->bits;
            if (count >= 8) *pk++ = (uint8_t)(pending >> (count -= 8)) & keep;
        }
    }
}

uint64_t char2_dags_public_key(const dags *p, uint8_t *pk, const uint8_t *sk) {
    check_row rows[2 * MAX_T] = {{0}};
    dags_code code;
    uint64_t valid = char2_dags_expand_secret(p, &code, sk);
    write_checks(p, rows, &code);
    for (size_t pivot = 2 * p->t; pivot-- > 0;)
        valid &= eliminate(p, rows, pivot, p->k + (pivot + 1) * p->s);
    pack(p, pk, rows, (uint8_t)valid);
    return valid;
}
