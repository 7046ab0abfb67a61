#include "mq.h"

#include <string.h>

static size_t bytes(size_t bits) {
    return (bits + 7) / 8;
}

static size_t monomials(size_t n) {
    return 1 + n * (n + 1) / 2;
}

/* The number of x_i x_j, for i <= j, in each representation. The constant is number 0. */
static size_t upper(size_t n, size_t i, size_t j) {
    return 1 + i * n - i * (i - 1) / 2 + (j - i);
}

static size_t lower(size_t i, size_t j) {
    return 1 + j * (j + 1) / 2 + i;
}

static unsigned bit(const uint8_t *vector, size_t i) {
    return vector[i / 8] >> i % 8 & 1;
}

static void add_bit(uint8_t *vector, size_t i, unsigned value) {
    vector[i / 8] ^= (uint8_t)(value << i % 8);
}

/* sum += factor * vector, on `count` bits. */
static void add_multiple(uint8_t *sum, unsigned factor, const uint8_t *vector, size_t count) {
    for (size_t k = 0; k < bytes(count); k++) {
        unsigned in_range = k < count / 8 ? 0xff : (1U << count % 8) - 1;
        sum[k] ^= (uint8_t)((0 - factor) & vector[k] & in_range);
    }
}

void spec_mq_to_by_equation(uint8_t *result, const uint8_t *system, size_t n, size_t m) {
    memset(result, 0, m * bytes(monomials(n)));
    for (size_t e = 0; e < m; e++) {
        uint8_t *equation = result + e * bytes(monomials(n));
        add_bit(equation, 0, bit(system, e));
        for (size_t i = 0; i < n; i++)
            for (size_t j = i; j < n; j++)
                add_bit(equation, lower(i, j), bit(system + upper(n, i, j) * bytes(m), e));
    }
}

void spec_mq_to_by_monomial(uint8_t *result, const uint8_t *system, size_t n, size_t m) {
    memset(result, 0, monomials(n) * bytes(m));
    for (size_t e = 0; e < m; e++) {
        const uint8_t *equation = system + e * bytes(monomials(n));
        add_bit(result, e, bit(equation, 0));
        for (size_t i = 0; i < n; i++)
            for (size_t j = i; j < n; j++)
                add_bit(result + upper(n, i, j) * bytes(m), e, bit(equation, lower(i, j)));
    }
}

void spec_mq_eval_by_monomial(uint8_t *value, const uint8_t *system, const uint8_t *point, size_t n,
                              size_t m) {
    memset(value, 0, bytes(m));
    add_multiple(value, 1, system, m);
    for (size_t i = 0; i < n; i++)
        for (size_t j = i; j < n; j++)
            add_multiple(value, bit(point, i) & bit(point, j), system + upper(n, i, j) * bytes(m),
                         m);
}

void spec_mq_eval_by_equation(uint8_t *value, const uint8_t *system, const uint8_t *point, size_t n,
                              size_t m) {
    memset(value, 0, bytes(m));
    for (size_t e = 0; e < m; e++) {
        const uint8_t *equation = system + e * bytes(monomials(n));
        unsigned sum = bit(equation, 0);
        for (size_t i = 0; i < n; i++)
            for (size_t j = i; j < n; j++)
                sum ^= bit(point, i) & bit(point, j) & bit(equation, lower(i, j));
        add_bit(value, e, sum);
    }
}

void spec_mq_map(uint8_t *image, const uint8_t *vector, const uint8_t *matrix,
                 const uint8_t *offset, size_t rows, size_t columns) {
    memset(image, 0, bytes(columns));
    if (offset != NULL) add_multiple(image, 1, offset, columns);
    for (size_t k = 0; k < rows; k++)
        add_multiple(image, bit(vector, k), matrix + k * bytes(columns), columns);
}

/* Puts the sum of a_ki z_k and b_i for each x_i, and multiplies every monomial out. */
void spec_mq_substitute(uint8_t *result, const uint8_t *system, const uint8_t *matrix,
                        const uint8_t *offset, size_t n, size_t m, size_t new_n) {
    memset(result, 0, monomials(new_n) * bytes(m));
    add_multiple(result, 1, system, m);
    for (size_t i = 0; i < n; i++)
        for (size_t j = i; j < n; j++) {
            const uint8_t *p = system + upper(n, i, j) * bytes(m);
            unsigned b_i = offset ? bit(offset, i) : 0, b_j = offset ? bit(offset, j) : 0;
            add_multiple(result, b_i & b_j, p, m);
            for (size_t k = 0; k < new_n; k++) {
                const uint8_t *a_k = matrix + k * bytes(n);
                unsigned linear =
                    (bit(a_k, i) & bit(a_k, j)) ^ (bit(a_k, i) & b_j) ^ (b_i & bit(a_k, j));
                add_multiple(result + upper(new_n, k, k) * bytes(m), linear, p, m);
                for (size_t l = k + 1; l < new_n; l++) {
                    const uint8_t *a_l = matrix + l * bytes(n);
                    unsigned mixed = (bit(a_k, i) & bit(a_l, j)) ^ (bit(a_l, i) & bit(a_k, j));
                    add_multiple(result + upper(new_n, k, l) * bytes(m), mixed, p, m);
                }
            }
        }
}

void spec_mq_mix(uint8_t *result, const uint8_t *system, const uint8_t *matrix, size_t n, size_t m,
                 size_t new_m) {
    for (size_t k = 0; k < monomials(n); k++)
        spec_mq_map(result + k * bytes(new_m), system + k * bytes(m), matrix, NULL, m, new_m);
}
