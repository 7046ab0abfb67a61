/* One column of an AES round: four T-tables, against computing the S-box and MixColumns. */
#include "field.h"

static _Alignas(64) uint32_t tables[4][256];

static uint32_t times(uint32_t a, uint32_t b) {
    return (uint32_t)field_multiply(a, b, 8, 0x11b);
}

static uint32_t substitute(uint32_t x) {
    uint32_t inverse = 1; /* x^254 */
    for (int i = 0; i < 7; i++) {
        x = times(x, x);
        inverse = times(inverse, x);
    }
    uint32_t spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
    return (spread ^ spread >> 8 ^ 0x63) & 0xff;
}

static uint32_t contribution(unsigned row, uint32_t x) {
    uint32_t s = substitute(x), word = times(s, 2) | s << 8 | s << 16 | times(s, 3) << 24;
    return word << 8 * row | word >> (32 - 8 * row) % 32;
}

__attribute__((constructor)) static void make_tables(void) {
    for (unsigned row = 0; row < 4; row++)
        for (uint32_t x = 0; x < 256; x++) tables[row][x] = contribution(row, x);
}

KERNEL uint32_t column_var(const uint8_t *key, const uint8_t *in) {
    uint32_t result = 0;
    for (unsigned row = 0; row < 4; row++) result ^= tables[row][in[row] ^ key[row]];
    return result;
}

KERNEL uint32_t column(const uint8_t *key, const uint8_t *in) {
    uint32_t result = 0;
    for (unsigned row = 0; row < 4; row++) result ^= contribution(row, in[row] ^ key[row]);
    return result;
}

CALIBRATION_PAIR(aes_column, column_var, column, uint8_t, 4)
