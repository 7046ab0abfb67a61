/* The designers' arithmetic: log tables of GF(q), and the tower over it. It leaks every operand. */
#include "char2/gf32.h"
#include "char2/gf64.h"
#include "scheme.h"

static uint16_t unchanged(uint16_t a) {
    return a;
}

/* Symbols go through the array product, so that no call is paid for each. */
#define TABLES(name, ground)                                                                   \
    static void ground##_symbols_mul_add(uint8_t *sum, uint8_t c, const uint8_t *a,            \
                                         size_t count) {                                       \
        uint8_t products[MAX_N];                                                               \
        memset(products, c, count);                                                            \
        char2_##ground##_mul_array_table_var(products, products, a, count);                    \
        add_symbols(sum, products, count, UINT64_MAX);                                         \
    }                                                                                          \
    static void ground##_mul_array(uint16_t *r, const uint16_t *a, const uint16_t *b,          \
                                   size_t count) {                                             \
        for (size_t i = 0; i < count; i++)                                                     \
            r[i] = char2_##ground##_tower_mul_table_var(a[i], b[i]);                           \
    }                                                                                          \
    static void ground##_mul_add(uint16_t *sum, uint16_t c, const uint16_t *a, size_t count) { \
        for (size_t i = 0; i < count; i++)                                                     \
            sum[i] ^= char2_##ground##_tower_mul_table_var(c, a[i]);                           \
    }                                                                                          \
    static void ground##_inv_array(uint16_t *a, size_t count) {                                \
        for (size_t i = 0; i < count; i++) a[i] = char2_##ground##_tower_inv_table_var(a[i]);  \
    }                                                                                          \
    const dags_arithmetic name = {                                                             \
        .symbol_mul = char2_##ground##_mul_table_var,                                          \
        .symbol_inv = char2_##ground##_inv_table_var,                                          \
        .symbols_mul_add = ground##_symbols_mul_add,                                           \
        .from_tower = unchanged,                                                               \
        .to_tower = unchanged,                                                                 \
        .mul = char2_##ground##_tower_mul_table_var,                                           \
        .inv = char2_##ground##_tower_inv_table_var,                                           \
        .mul_array = ground##_mul_array,                                                       \
        .mul_add = ground##_mul_add,                                                           \
        .inv_array = ground##_inv_array,                                                       \
    };

TABLES(char2_dags_tables32, gf32)
TABLES(char2_dags_tables64, gf64)
