/* Decodes exactly w errors in the alternant code whose syndromes are the sums of c_j y_j v_j^l.
 *
 * The locator is the product of x + v_j over the errors, not of 1 + v_j x: the support may hold 0.
 * It is evaluated at every position, and so is Forney's formula; a mask keeps the values at its
 * roots. */
#include "scheme.h"

/* The y_j of a block: z over the t-th power of the product of u_i + v_j, which is the same for each
 * j in it, since both run through cosets of one group. */
static void write_multipliers(const dags *p, uint16_t *y, const dags_code *code) {
    uint16_t products[MAX_BLOCKS], factors[MAX_BLOCKS], powers[MAX_BLOCKS] = {0};
    for (size_t b = 0; b < p->blocks; b++) products[b] = 1, powers[b] = code->z[b];
    for (size_t i = 0; i < p->s; i++) {
        for (size_t b = 0; b < p->blocks; b++) factors[b] = code->u0 ^ code->v[b * p->s + i];
        p->field->mul_array(products, products, factors, p->blocks);
    }
    p->field->inv_array(products, p->blocks);
    for (size_t l = 0; l < p->t; l++) p->field->mul_array(powers, powers, products, p->blocks);
    for (size_t j = 0; j < p->n; j++) y[j] = powers[j >> p->block_bits];
}

/* In runs of 8, which compilers turn into vectors. The count is a multiple of that. */
static uint16_t sum_of(const uint16_t *a, size_t count) {
    uint16_t sums[8] = {0};
    for (size_t at = 0; at < count; at += 8)
        for (size_t i = 0; i < 8; i++) sums[i] ^= a[at + i];
    for (size_t i = 1; i < 8; i++) sums[0] ^= sums[i];
    return sums[0];
}

static void write_syndromes(const dags *p, uint16_t *syndromes, const dags_code *code,
                            const uint16_t *y, const uint8_t *word) {
    uint16_t terms[MAX_N];
    for (size_t j = 0; j < p->n; j++) terms[j] = p->field->from_tower(word[j] & symbol_mask(p));
    for (size_t l = 0; l < 2 * error_count(p); l++) {
        p->field->mul_array(terms, terms, l == 0 ? y : code->v, p->n);
        syndromes[l] = sum_of(terms, p->n);
    }
}

enum { ROOM = MAX_ERRORS + 8 };

/* Berlekamp and Massey's shortest recurrence c, with c[0] = 1. Returns all ones if its length is w.
 * Coefficients above w are dropped: they matter only once the length is greater, and it never
 * falls. */
static uint64_t solve_key_equation(const dags *p, uint16_t c[ROOM], const uint16_t *syndromes) {
    const size_t w = error_count(p);
    uint16_t window[ROOM] = {0}, shifted[ROOM] = {0, 1}, before[ROOM], terms[ROOM] = {0};
    uint64_t length = 0, last_inverse = 1;
    memset(c, 0, ROOM * sizeof *c);
    c[0] = 1;
    for (size_t step = 0; step < 2 * w; step++) {
        /* No coefficient above step + 1 is in use yet. */
        const size_t used = (step < w ? step + 1 : w) + 1;
        memmove(window + 1, window, w * sizeof *window);
        window[0] = syndromes[step];
        p->field->mul_array(terms, c, window, used);
        const uint16_t discrepancy = sum_of(terms, w + 8);
        const uint64_t grows = ~equal_mask(discrepancy, 0) & less_mask(2 * length, step + 1);

        memcpy(before, c, sizeof before);
        p->field->mul_add(c, p->field->mul(discrepancy, (uint16_t)last_inverse), shifted, used);
        for (size_t i = 0; i < ROOM; i++)
            before[i] = shifted[i] ^ ((shifted[i] ^ before[i]) & (uint16_t)grows);
        memcpy(shifted + 1, before, w * sizeof *shifted);
        length ^= (length ^ (step + 1 - length)) & grows;
        last_inverse ^= (last_inverse ^ p->field->inv(discrepancy)) & grows;
    }
    return equal_mask(length, w);
}

/* Horner's rule at every point. The coefficients start with the highest, and lie `stride` apart. */
static void evaluate(const dags *p, uint16_t *values, const uint16_t *points,
                     const uint16_t *coefficients, size_t count, size_t stride) {
    memset(values, 0, p->n * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const uint16_t coefficient = coefficients[i * stride];
        if (i > 0) p->field->mul_array(values, values, points, p->n);
        for (size_t at = 0; at < p->n; at += 8)
            for (size_t k = 0; k < 8; k++) values[at + k] ^= coefficient;
    }
}

uint64_t char2_dags_decode(const dags *p, uint16_t *errors, const dags_code *code,
                           const uint8_t *word) {
    const dags_arithmetic *field = p->field;
    const size_t w = error_count(p);
    uint16_t y[MAX_N], squares[MAX_N], even[MAX_N], odd[MAX_N];
    uint16_t syndromes[2 * MAX_ERRORS], locator[ROOM], evaluator[MAX_ERRORS] = {0};
    write_multipliers(p, y, code);
    write_syndromes(p, syndromes, code, y, word);
    const uint64_t valid = solve_key_equation(p, locator, syndromes);
    for (size_t i = 0; i < w; i++) field->mul_add(evaluator + i, locator[i], syndromes, w - i);

    /* w is even. The locator is even(x^2) + x odd(x^2), and its derivative is odd(x^2). */
    field->mul_array(squares, code->v, code->v, p->n);
    evaluate(p, even, squares, locator, w / 2 + 1, 2);
    evaluate(p, odd, squares, locator + 1, w / 2, 2);
    evaluate(p, errors, code->v, evaluator, w, 1);
    field->mul_array(y, y, odd, p->n);
    field->inv_array(y, p->n);
    field->mul_array(errors, errors, y, p->n);
    field->mul_array(odd, odd, code->v, p->n);
    for (size_t j = 0; j < p->n; j++)
        errors[j] = field->to_tower(errors[j]) & (uint16_t)equal_mask(even[j], odd[j]);
    return valid;
}
