#include "../common/cpu.h"
#include "char2/mq.h"

#define FASTEST(name, ending) \
    CHAR2_DISPATCH(AVX2, char2_mq_##name##_avx2##ending, char2_mq_##name##_portable##ending)

int char2_mq_eval_by_monomial(uint8_t *value, const uint8_t *system, const uint8_t *point, size_t n,
                              size_t m) {
    return FASTEST(eval_by_monomial, )(value, system, point, n, m);
}

int char2_mq_eval_by_equation(uint8_t *value, const uint8_t *system, const uint8_t *point, size_t n,
                              size_t m) {
    return FASTEST(eval_by_equation, )(value, system, point, n, m);
}

int char2_mq_eval_by_monomial_var(uint8_t *value, const uint8_t *system, const uint8_t *point,
                                  size_t n, size_t m) {
    return FASTEST(eval_by_monomial, _var)(value, system, point, n, m);
}

int char2_mq_eval_by_equation_var(uint8_t *value, const uint8_t *system, const uint8_t *point,
                                  size_t n, size_t m) {
    return FASTEST(eval_by_equation, _var)(value, system, point, n, m);
}

int char2_mq_substitute(uint8_t *result, const uint8_t *system, const uint8_t *matrix,
                        const uint8_t *offset, size_t n, size_t m, size_t new_n) {
    return FASTEST(substitute, )(result, system, matrix, offset, n, m, new_n);
}

int char2_mq_mix(uint8_t *result, const uint8_t *system, const uint8_t *matrix, size_t n, size_t m,
                 size_t new_m) {
    return FASTEST(mix, )(result, system, matrix, n, m, new_m);
}
