/* What the generated entry points of the saw engine call. */
#ifndef CTAUDIT_SAW_CLAIMS_H
#define CTAUDIT_SAW_CLAIMS_H

#include <stddef.h>
#include <stdint.h>

/* Runs body(value), whose inputs are drawn in order from the `size` bytes at `input`. Returns 1 if
 * these sufficed, at least `claims` claims were reached, and every claim and requirement held. */
int ctaudit_claims_hold(void (*body)(size_t), size_t value, const uint8_t *input, size_t size,
                        size_t claims, uint8_t class_bit);

#endif
