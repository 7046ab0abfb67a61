#include "input.h"

test_rng case_rng;

static struct {
    const uint8_t *bytes;
    size_t size;
} input;

void draw_bytes(void *bytes, size_t size) {
    const size_t given = size < input.size ? size : input.size;
    if (given) memcpy(bytes, input.bytes, given);
    if (given) input.bytes += given, input.size -= given;
    if (given < size) random_bytes(&case_rng, (uint8_t *)bytes + given, size - given);
}

size_t draw_below(size_t bound) {
    size_t number = 0;
    for (size_t rest = bound - 1; rest; rest >>= 8) {
        uint8_t byte;
        draw_bytes(&byte, 1);
        number = number << 8 | byte;
    }
    return number % bound;
}

uint8_t draw_difference(void) {
    return (uint8_t)(draw_below(2) ? 1U << draw_below(8) : 1 + draw_below(255));
}

void damage(uint8_t *bytes, size_t size) {
    if (size == 0) return;
    const size_t at = draw_below(size);
    bytes[at] ^= draw_difference();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    input.bytes = bytes, input.size = size, case_rng.state = size;
    for (size_t i = 0; i < size; i++) case_rng.state += random_u32(&case_rng) ^ bytes[i];
    allow_simd(draw_below(4) != 0);
    try_case();
    return 0;
}
