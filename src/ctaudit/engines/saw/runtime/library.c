/* What compiled code expects of the C library and libgcc, and not every SAW provides. */
#include <stddef.h>
#include <stdint.h>

#define REPLACEABLE __attribute__((weak))

REPLACEABLE int memcmp(const void *left, const void *right, size_t size) {
    const uint8_t *a = left, *b = right;
    int order = 0;
    while (size--) order = a[size] == b[size] ? order : a[size] - b[size];
    return order;
}

REPLACEABLE int bcmp(const void *left, const void *right, size_t size) {
    return memcmp(left, right, size);
}

/* The entry points define the words that this would fill in. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __cpu_indicator_init(void) {
    return 0;
}
