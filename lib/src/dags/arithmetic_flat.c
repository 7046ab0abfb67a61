/* Constant-time arithmetic: vectors in the flat fields GF(2^10) and GF(2^12). */
#include "char2/gf1024.h"
#include "char2/gf32.h"
#include "char2/gf4096.h"
#include "char2/gf64.h"
#include "scheme.h"

typedef void array_product(uint16_t *r, const uint16_t *a, const uint16_t *b, size_t count);

/* 1 / a = a^2 a^4 ... a^(2^(bits-1)). */
static void invert_by_powers(array_product *multiply, unsigned bits, uint16_t *a, size_t count) {
    uint16_t power[MAX_N];
    multiply(a, a, a, count);
    memcpy(power, a, count * sizeof *a);
    for (unsigned i = 2; i < bits; i++) {
        multiply(power, power, power, count);
        multiply(a, a, power, count);
    }
}

#define FLAT(name, ground, flat, bits)                              \
    static void flat##_inv_array(uint16_t *a, size_t count) {       \
        invert_by_powers(char2_##flat##_mul_array, bits, a, count); \
    }                                                               \
    const dags_arithmetic name = {                                  \
        .symbol_mul = char2_##ground##_mul,                         \
        .symbol_inv = char2_##ground##_inv,                         \
        .symbols_mul_add = char2_##ground##_mul_add,                \
        .from_tower = char2_##ground##_tower_to_flat,               \
        .to_tower = char2_##ground##_tower_from_flat,               \
        .mul = char2_##flat##_mul,                                  \
        .inv = char2_##flat##_inv,                                  \
        .mul_array = char2_##flat##_mul_array,                      \
        .mul_add = char2_##flat##_mul_add,                          \
        .inv_array = flat##_inv_array,                              \
    };

FLAT(char2_dags_flat32, gf32, gf1024, 10)
FLAT(char2_dags_flat64, gf64, gf4096, 12)
