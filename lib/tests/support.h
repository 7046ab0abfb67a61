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

void random_bytes(test_rng *rng, void *bytes, size_t size);

/* Random bytes in a heap block of just that size, so that AddressSanitizer sees any overrun. */
uint8_t *random_block(test_rng *rng, size_t size);

/* Decodes exactly `size` bytes. */
void from_hex(uint8_t *bytes, size_t size, const char *hex);

/* A heap block of just that size, so that AddressSanitizer sees any overrun; NULL if empty. */
uint8_t *exact_copy(const uint8_t *bytes, size_t size);

int same(const void *left, const void *right, size_t size);

int is_zero(const void *bytes, size_t size);

#endif
