#include "shark.h"
#include "small_fields.h"

static uint8_t rotate(uint8_t x, int places) {
    return (uint8_t)(x << places | x >> (8 - places));
}

/* FIPS 197, sections 5.1.1 and 5.3.2. */
uint8_t spec_aes_sbox(uint8_t x) {
    uint8_t y = (uint8_t)spec_field_inv(&spec_gf256, x);
    return y ^ rotate(y, 1) ^ rotate(y, 2) ^ rotate(y, 3) ^ rotate(y, 4) ^ 0x63;
}

uint8_t spec_aes_inverse_sbox(uint8_t x) {
    return (uint8_t)spec_field_inv(&spec_gf256, rotate(x, 1) ^ rotate(x, 3) ^ rotate(x, 6) ^ 0x05);
}
