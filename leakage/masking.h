/* What the targets and claims of masked code share. */
#ifndef LEAKAGE_MASKING_H
#define LEAKAGE_MASKING_H

#include "cpu.h"

static inline void draw(void *unused, void *bytes, size_t size) {
    (void)unused;
    ct_random(bytes, size);
}

static const char2_random_source fresh = {draw, NULL};

/* Expands X(suffix, cpu, type, parts) for each kind of word, which is `parts` of `type`. */
#define EACH_WORD(X)             \
    X(, ANY, uint32_t, 1)        \
    X(_paired, ANY, uint16_t, 1) \
    ON_X86(X(_avx2, AVX2, uint32_t, 8))

#endif
