/* Turns a fuzzer's input into choices and bytes. Past its end they come from a generator that it
 * seeds, so that even the first short inputs make whole, varied cases. */
#ifndef CHAR2_FUZZ_INPUT_H
#define CHAR2_FUZZ_INPUT_H

#include "../tests/conditions.h"

static struct {
    const uint8_t *bytes;
    size_t size;
    test_rng rng;
} input;

static inline void draw_bytes(void *bytes, size_t size) {
    const size_t given = size < input.size ? size : input.size;
    if (given) memcpy(bytes, input.bytes, given);
    if (given) input.bytes += given, input.size -= given;
    if (given < size) random_bytes(&input.rng, (uint8_t *)bytes + given, size - given);
}

/* A number below `bound`, which is not 0. */
static inline size_t draw_below(size_t bound) {
    size_t number = 0;
    for (size_t rest = bound - 1; rest; rest >>= 8) {
        uint8_t byte;
        draw_bytes(&byte, 1);
        number = number << 8 | byte;
    }
    return number % bound;
}

/* What to add to a byte: as often one bit as anything but zero. */
static inline uint8_t draw_difference(void) {
    return (uint8_t)(draw_below(2) ? 1U << draw_below(8) : 1 + draw_below(255));
}

static inline void damage(uint8_t *bytes, size_t size) {
    if (size == 0) return;
    const size_t at = draw_below(size);
    bytes[at] ^= draw_difference();
}

/* Each fuzzer defines this. */
static void try_case(void);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    input.bytes = bytes, input.size = size, input.rng.state = size;
    for (size_t i = 0; i < size; i++) input.rng.state += random_u32(&input.rng) ^ bytes[i];
    allow_simd(draw_below(4) != 0);
    try_case();
    return 0;
}

#endif
