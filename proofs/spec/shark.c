#include "shark.h"

#include "diffusion.h"

/* The S-box of PRESENT. */
static const uint8_t present[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
static const uint8_t present_inverse[16] = {5, 14, 15, 8, 12, 1, 2, 13, 11, 4, 6, 3, 0, 7, 9, 10};

uint8_t spec_present_sbox(uint8_t x) {
    return present[x & 15];
}

uint8_t spec_present_inverse_sbox(uint8_t x) {
    return present_inverse[x & 15];
}

void spec_shark_init(spec_shark *cipher, int block_size, int rounds, const uint8_t key[16]) {
    cipher->block_size = block_size;
    cipher->rounds = rounds;
    uint8_t state[16];
    for (int i = 0; i < 16; i++) cipher->round_keys[0][i] = state[i] = key[i];
    for (int round = 1; round <= rounds; round++) {
        uint8_t parameters[16] = {(uint8_t)block_size, (uint8_t)rounds};
        for (int i = 0; i < 16; i++)
            state[i] = spec_aes_sbox(state[i] ^ (uint8_t)(16 * round + i) ^ parameters[i]);
        spec_diffusion128(SPEC_D1, state, state);
        for (int i = 0; i < 16; i++) cipher->round_keys[round][i] = state[i];
    }
}

static void add_key(const spec_shark *cipher, uint8_t *block, int round) {
    for (int i = 0; i < cipher->block_size; i++) block[i] ^= cipher->round_keys[round][i];
}

static void substitute(const spec_shark *cipher, uint8_t *block, uint8_t (*on_nibble)(uint8_t),
                       uint8_t (*on_byte)(uint8_t)) {
    for (int i = 0; i < cipher->block_size; i++)
        block[i] = cipher->block_size == 8
                       ? (uint8_t)((on_nibble(block[i] & 15) & 15) | on_nibble(block[i] >> 4) << 4)
                       : on_byte(block[i]);
}

static void multiply(const spec_shark *cipher, uint8_t *block, spec_matrix matrix) {
    if (cipher->block_size == 8)
        spec_diffusion64(matrix, block, block);
    else
        spec_diffusion128(matrix, block, block);
}

void spec_shark_encrypt(const spec_shark *cipher, uint8_t *block) {
    add_key(cipher, block, 0);
    for (int round = 1; round <= cipher->rounds; round++) {
        substitute(cipher, block, spec_present_sbox, spec_aes_sbox);
        multiply(cipher, block, SPEC_D2);
        add_key(cipher, block, round);
    }
}

void spec_shark_decrypt(const spec_shark *cipher, uint8_t *block) {
    for (int round = cipher->rounds; round >= 1; round--) {
        add_key(cipher, block, round);
        multiply(cipher, block, SPEC_D2_TRANSPOSED);
        substitute(cipher, block, spec_present_inverse_sbox, spec_aes_inverse_sbox);
    }
    add_key(cipher, block, 0);
}
