/* The calls of ctaudit.h for SAW, which runs this file as bitcode in place of the whole runtime.
 * It never branches on an input, so that it adds no paths to explore. */
#include "claims.h"

#include <ctaudit.h>

/* Not static, or the optimiser would split it, and scripts would name its pieces. */
struct {
    const uint8_t *input;
    size_t size, claims;
    uint8_t class_bit, faults;
} ctaudit_run;

int ctaudit_claims_hold(void (*body)(size_t), size_t value, const uint8_t *input, size_t size,
                        size_t claims, uint8_t class_bit) {
    ctaudit_run.input = input;
    ctaudit_run.size = size;
    ctaudit_run.claims = 0;
    ctaudit_run.class_bit = class_bit & 1;
    ctaudit_run.faults = 0;
    body(value);
    return (ctaudit_run.faults == 0) & (ctaudit_run.claims >= claims);
}

static void draw(const volatile void *bytes, size_t size) {
    uint8_t *out = (uint8_t *)bytes;
    if (size > ctaudit_run.size) {
        ctaudit_run.faults = 1;
        __builtin_memset(out, 0, size);
        return;
    }
    if (size) __builtin_memcpy(out, ctaudit_run.input, size);
    ctaudit_run.input += size;
    ctaudit_run.size -= size;
}

#define DRAWS(name, qualifier)                                                          \
    void ctaudit_##name(qualifier void *bytes, size_t size) {                           \
        draw(bytes, size);                                                              \
    }                                                                                   \
    void ctaudit_##name##_named(qualifier void *bytes, size_t size, const char *text) { \
        (void)text;                                                                     \
        draw(bytes, size);                                                              \
    }

DRAWS(secret, volatile)
DRAWS(public, volatile)
DRAWS(random, volatile)
DRAWS(classify, const volatile)

void ctaudit_equal(const volatile void *left, const volatile void *right, size_t size) {
    const uint8_t *a = (const uint8_t *)left, *b = (const uint8_t *)right;
    uint8_t difference = size == 0;
    for (size_t i = 0; i < size; i++) difference |= a[i] ^ b[i];
    ctaudit_run.faults |= difference;
    ctaudit_run.claims++;
}

void ctaudit_require(int condition) {
    ctaudit_run.faults |= condition == 0;
}

void ctaudit_require_named(int condition, const char *text) {
    (void)text;
    ctaudit_require(condition);
}

void ctaudit_needs(int condition, const char *what) {
    ctaudit_require_named(condition, what);
}

int ctaudit_class(void) {
    return ctaudit_run.class_bit;
}

/* The rest matters only to other engines. */

void ctaudit_declassify(const volatile void *bytes, size_t size) {
    (void)bytes, (void)size;
}

void ctaudit_output(const volatile void *bytes, size_t size) {
    (void)bytes, (void)size;
}

int ctaudit_run_begin(void) {
    return 1;
}

void ctaudit_run_end(void) {}

void ctaudit_register(const char *name, const char *file, int line, void (*body)(size_t),
                      const size_t *values, size_t value_count) {
    (void)name, (void)file, (void)line, (void)body, (void)values, (void)value_count;
}

void ctaudit_stand_in(void (*fast)(void), void (*specification)(void), size_t argument_count,
                      size_t result_size) {
    (void)fast, (void)specification, (void)argument_count, (void)result_size;
}
