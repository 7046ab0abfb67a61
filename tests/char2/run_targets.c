/* Runs each target of a harness once, and prints whether it ran or what it needs. It replaces
 * ctaudit's runtime under an emulator. With arguments, it runs only the targets of those names. */
#include <ctaudit.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TARGETS = 1024 };

static struct {
    const char *name;
    void (*body)(size_t);
    size_t value;
} targets[MAX_TARGETS];
static size_t target_count;
static jmp_buf skip;

void ctaudit_register(const char *name, const char *file, int line, void (*body)(size_t),
                      const size_t *values, size_t value_count) {
    (void)file, (void)line;
    if (target_count == MAX_TARGETS) abort();
    targets[target_count].name = name;
    targets[target_count].body = body;
    targets[target_count++].value = values ? values[value_count - 1] : 0;
}

void ctaudit_needs(int condition, const char *what) {
    if (condition) return;
    printf("needs %s\n", what);
    longjmp(skip, 1);
}

static void fill(volatile void *bytes, size_t size) {
    static uint64_t state = 1;
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005U + 1;
        ((volatile uint8_t *)bytes)[i] = (uint8_t)(state >> 56);
    }
}

#define FILLS(name)                                                  \
    void name(volatile void *bytes, size_t size, const char *text) { \
        (void)text;                                                  \
        fill(bytes, size);                                           \
    }
FILLS(ctaudit_secret_named)
FILLS(ctaudit_public_named)
FILLS(ctaudit_random_named)

/* The test links every other function of the runtime to this one. */
int carry_on(void) {
    return 1;
}

static void run(size_t t) {
    printf("%s ", targets[t].name);
    fflush(stdout);
    if (setjmp(skip)) return;
    targets[t].body(targets[t].value);
    puts("ran");
}

int main(int count, char **names) {
    for (size_t t = 0; t < target_count; t++) {
        int is_chosen = count == 1;
        for (int i = 1; i < count; i++) is_chosen |= strcmp(names[i], targets[t].name) == 0;
        if (is_chosen) run(t);
    }
    return 0;
}
