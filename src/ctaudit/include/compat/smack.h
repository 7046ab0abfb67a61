/* As much of SMACK's interface as ct-verif's annotations use, on ctaudit's runtime.
 * SPDX-License-Identifier: MIT */
#ifndef CTAUDIT_SMACK_H
#define CTAUDIT_SMACK_H

#include "ctaudit-marks.h"

typedef struct {
    const volatile void *bytes;
    size_t size;
} smack_value_t;

static inline smack_value_t ctaudit_smack_value(const volatile void *bytes, size_t size) {
    smack_value_t value = {bytes, size};
    return value;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __SMACK_value(variable) ctaudit_smack_value(&(variable), sizeof(variable))
#define __SMACK_values(pointer, count) ctaudit_smack_value(pointer, (count) * sizeof *(pointer))
#define __SMACK_object(pointer, count) __SMACK_values(pointer, count)
#define __SMACK_return_value(...) ctaudit_smack_value(NULL, 0)
#define __SMACK_return_values(count) ctaudit_smack_value(NULL, 0)
#define __SMACK_return_object(count) ctaudit_smack_value(NULL, 0)

/* The arguments that --call gives must satisfy an assumption. */
#define __VERIFIER_assume(condition) ctaudit_require_named(!!(condition), #condition)
// NOLINTEND(bugprone-reserved-identifier)
#define assume(condition) __VERIFIER_assume(condition)

#endif
