/* What ct-verif's annotations say about outputs; part of smack.h. It is compiled with the program,
 * so that every engine sees it. Each definition is weak, as several files may include it.
 * SPDX-License-Identifier: MIT */
#ifndef CTAUDIT_OUTPUTS_H
#define CTAUDIT_OUTPUTS_H

#ifdef __cplusplus
extern "C" {
#endif

#define CTAUDIT_SHARED __attribute__((weak, noinline))

enum { CTAUDIT_MOST_OUTPUTS = 64 };

typedef struct {
    smack_value_t values[CTAUDIT_MOST_OUTPUTS];
    size_t count;
} ctaudit_outputs;

/* Only the harness of a --call defines this. It calls ctaudit_returned right after the function. */
extern const char ctaudit_is_call __attribute__((weak));

__attribute__((weak)) ctaudit_outputs ctaudit_public_outputs, ctaudit_declassified_outputs;
__attribute__((weak)) volatile uint8_t ctaudit_shown[256];

/* Shows the bytes to an attacker, so that the engines report any secret in them. */
CTAUDIT_SHARED void ctaudit_public_out(smack_value_t value) {
    const volatile uint8_t *output = (const volatile uint8_t *)value.bytes;
    for (size_t i = 0; i < value.size; i++)
        ctaudit_shown[output[i]] = 1; /* An output that public_out or public_invariant names. */
}

CTAUDIT_SHARED void ctaudit_note_output(ctaudit_outputs *outputs, smack_value_t value) {
    ctaudit_require_named(outputs->count < CTAUDIT_MOST_OUTPUTS, "at most 64 annotated outputs");
    outputs->values[outputs->count++] = value;
}

CTAUDIT_SHARED void public_invariant(smack_value_t value) {
    ctaudit_public_out(value);
}

CTAUDIT_SHARED void public_out(smack_value_t value) {
    if (value.sort == CTAUDIT_SMACK_VALUE) {
        ctaudit_public_out(value);
        return;
    }
    ctaudit_require_named(!!&ctaudit_is_call, "public_out needs its function to be run by --call");
    ctaudit_note_output(&ctaudit_public_outputs, value);
}

CTAUDIT_SHARED void declassified_out(smack_value_t value) {
    if (&ctaudit_is_call && value.sort != CTAUDIT_SMACK_VALUE)
        ctaudit_note_output(&ctaudit_declassified_outputs, value);
}

static inline smack_value_t ctaudit_resolved(smack_value_t value, void *result, size_t size) {
    if (value.sort != CTAUDIT_SMACK_RESULT) return value;
    /* Of what the result points to, only the number of elements is known, and not their size. */
    ctaudit_require_named(!value.size, "use __SMACK_values in place of __SMACK_return_values");
    return ctaudit_smack_value(result, size, CTAUDIT_SMACK_MEMORY);
}

CTAUDIT_SHARED void ctaudit_returned(void *result, size_t size) {
    ctaudit_outputs *shown = &ctaudit_public_outputs, *excused = &ctaudit_declassified_outputs;
    for (size_t i = 0; i < excused->count && shown->count; i++) {
        smack_value_t value = ctaudit_resolved(excused->values[i], result, size);
        CTAUDIT_DECLASSIFY(value.bytes, value.size); /* An output that declassified_out names. */
    }
    for (size_t i = 0; i < shown->count; i++)
        ctaudit_public_out(ctaudit_resolved(shown->values[i], result, size));
    shown->count = excused->count = 0;
}

#ifdef __cplusplus
}
#endif

#endif
