/* Sizes, bounds and the place of each monomial. */
#ifndef CHAR2_MQ_SHAPE_H
#define CHAR2_MQ_SHAPE_H

#include "char2/mq.h"

enum { MAX_VARIABLES = CHAR2_MQ_MAX_VARIABLES, MAX_EQUATIONS = CHAR2_MQ_MAX_EQUATIONS };

static inline int is_malformed(const void *result, const void *system, size_t n, size_t m) {
    return result == NULL || system == NULL || n > MAX_VARIABLES || m > MAX_EQUATIONS;
}

/* The number of x_i x_j in a system by monomial, for i <= j. With j = 0, it is the origin from
 * which row i's columns count. */
static inline size_t upper_index(size_t n, size_t i, size_t j) {
    return 1 + i * (2 * n - i - 1) / 2 + j;
}

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

#endif
