/* What the functions on quadratic systems compute, written to be read. None of it is constant
 * time. Arguments and layouts are those of char2/mq.h, but no result may overlap an operand. */
#ifndef SPEC_MQ_H
#define SPEC_MQ_H

#include <stddef.h>
#include <stdint.h>

void spec_mq_to_by_equation(uint8_t *result, const uint8_t *system, size_t n, size_t m);
void spec_mq_to_by_monomial(uint8_t *result, const uint8_t *system, size_t n, size_t m);

void spec_mq_eval_by_monomial(uint8_t *value, const uint8_t *system, const uint8_t *point, size_t n,
                              size_t m);
void spec_mq_eval_by_equation(uint8_t *value, const uint8_t *system, const uint8_t *point, size_t n,
                              size_t m);

/* image = vector matrix + offset. The offset may be null. */
void spec_mq_map(uint8_t *image, const uint8_t *vector, const uint8_t *matrix,
                 const uint8_t *offset, size_t rows, size_t columns);

void spec_mq_substitute(uint8_t *result, const uint8_t *system, const uint8_t *matrix,
                        const uint8_t *offset, size_t n, size_t m, size_t new_n);
void spec_mq_mix(uint8_t *result, const uint8_t *system, const uint8_t *matrix, size_t n, size_t m,
                 size_t new_m);

#endif
