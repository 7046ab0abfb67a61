/* Comparing a tag: leaving at the first difference, against reading every byte. */
#include "pair.h"

enum { TAG_SIZE = 16 };

KERNEL int differs_var(const uint8_t *a, const uint8_t *b) {
    for (size_t i = 0; i < TAG_SIZE; i++)
        if (a[i] != b[i]) return 1;
    return 0;
}

KERNEL int differs(const uint8_t *a, const uint8_t *b) {
    unsigned difference = 0;
    for (size_t i = 0; i < TAG_SIZE; i++) difference |= a[i] ^ b[i];
    return (int)((difference + 255) >> 8);
}

CALIBRATION_PAIR(compare, differs_var, differs, uint8_t, TAG_SIZE)
