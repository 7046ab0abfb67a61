#include "support.h"

void random_bytes(test_rng *rng, void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) ((uint8_t *)bytes)[i] = (uint8_t)(random_u32(rng) >> 24);
}

uint8_t *random_block(test_rng *rng, size_t size) {
    uint8_t *block = malloc(size ? size : 1);
    CHECK(block != NULL, "out of memory");
    random_bytes(rng, block, size);
    return block;
}

void from_hex(uint8_t *bytes, size_t size, const char *hex) {
    CHECK(strlen(hex) == 2 * size && strspn(hex, "0123456789abcdefABCDEF") == 2 * size,
          "\"%s\" is not %zu bytes of hexadecimal", hex, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
}

uint8_t *exact_copy(const uint8_t *bytes, size_t size) {
    if (size == 0) return NULL;
    uint8_t *block = malloc(size);
    CHECK(block != NULL, "out of memory");
    return memcpy(block, bytes, size);
}

int same(const void *left, const void *right, size_t size) {
    return size == 0 || memcmp(left, right, size) == 0;
}

int is_zero(const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)bytes)[i]) return 0;
    return 1;
}
