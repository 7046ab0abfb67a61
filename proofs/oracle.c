/* Runs a harness's claims on random inputs, with no part of ctaudit: mutate.py's second opinion.
 * Its arguments are the names of targets. It exits with 1 if a claim fails. */
#include <ctaudit.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 300, MAX_TARGETS = 1024 };

static struct {
    const char *name;
    void (*body)(size_t);
    size_t value;
} targets[MAX_TARGETS];
static size_t target_count, claim_count;

void ctaudit_register(const char *name, const char *file, int line, void (*body)(size_t),
                      const size_t *values, size_t value_count) {
    (void)file, (void)line, (void)value_count;
    if (target_count == MAX_TARGETS) abort();
    targets[target_count].name = name;
    targets[target_count].body = body;
    targets[target_count++].value = values ? values[0] : 0;
}

void ctaudit_secret_named(volatile void *bytes, size_t size, const char *text) {
    (void)text;
    for (size_t i = 0; i < size; i++) ((volatile uint8_t *)bytes)[i] = (uint8_t)random();
}

void ctaudit_public_named(volatile void *bytes, size_t size, const char *text) {
    ctaudit_secret_named(bytes, size, text);
}

void ctaudit_equal(const volatile void *left, const volatile void *right, size_t size) {
    claim_count++;
    if (memcmp((const void *)left, (const void *)right, size) != 0) exit(1);
}

void ctaudit_needs(int condition, const char *what) {
    (void)what;
    if (!condition) abort();
}

void ctaudit_stand_in(void (*fast)(void), void (*specification)(void), size_t argument_count,
                      size_t result_size) {
    (void)fast, (void)specification, (void)argument_count, (void)result_size;
}

int main(int count, char **names) {
    for (int i = 1; i < count; i++)
        for (size_t t = 0; t < target_count; t++)
            for (int trial = 0; trial < TRIALS && strcmp(targets[t].name, names[i]) == 0; trial++)
                targets[t].body(targets[t].value);
    if (claim_count == 0) abort();
    return 0;
}
