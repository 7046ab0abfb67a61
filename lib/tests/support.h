/* What the C tests share: checks, seeded random data, buffers and hexadecimal. */
#ifndef CHAR2_TESTS_SUPPORT_H
#define CHAR2_TESTS_SUPPORT_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Aborts if the condition is false, so that a fuzzer saves its input. The rest is for printf. */
#define CHECK(condition, ...)                                                        \
    do {                                                                             \
        if (!(condition)) {                                                          \
            fprintf(stderr, "%s:%d: `%s` failed: ", __FILE__, __LINE__, #condition); \
            fprintf(stderr, __VA_ARGS__);                                            \
            fputc('\n', stderr);                                                     \
            abort();                                                                 \
        }                                                                            \
    } while (0)

/* A linear congruential generator with Knuth's constants. Any seed will do. */
typedef struct {
    uint64_t state;
} test_rng;

static inline uint32_t random_u32(test_rng *rng) {
    rng->state = rng->state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(rng->state >> 32);
}

static inline void random_bytes(test_rng *rng, void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) ((uint8_t *)bytes)[i] = (uint8_t)(random_u32(rng) >> 24);
}

/* Random bytes in a heap block of just that size, so that AddressSanitizer sees any overrun. */
static inline uint8_t *random_block(test_rng *rng, size_t size) {
    uint8_t *block = malloc(size ? size : 1);
    CHECK(block != NULL, "out of memory");
    random_bytes(rng, block, size);
    return block;
}

/* Decodes exactly `size` bytes. */
static inline void from_hex(uint8_t *bytes, size_t size, const char *hex) {
    CHECK(strlen(hex) == 2 * size && strspn(hex, "0123456789abcdefABCDEF") == 2 * size,
          "\"%s\" is not %zu bytes of hexadecimal", hex, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
}

/* A heap block of just that size, so that AddressSanitizer sees any overrun; NULL if empty. */
static inline uint8_t *exact_copy(const uint8_t *bytes, size_t size) {
    if (size == 0) return NULL;
    uint8_t *block = malloc(size);
    CHECK(block != NULL, "out of memory");
    return memcpy(block, bytes, size);
}

static inline int same(const void *left, const void *right, size_t size) {
    return size == 0 || memcmp(left, right, size) == 0;
}

static inline int is_zero(const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)bytes)[i]) return 0;
    return 1;
}

#endif
