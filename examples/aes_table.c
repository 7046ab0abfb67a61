/* One round of a table AES, for the README:
 *     ctaudit check aes_table.c --call 'aes_round(out[16], public[16], secret[16])' */
#include <stdint.h>

static uint8_t sbox[256];

static uint8_t doubled(uint8_t x) {
    return (uint8_t)(x << 1 ^ (x >> 7) * 0x1b);
}

__attribute__((constructor)) static void make_sbox(void) {
    uint8_t powers[255] = {1};
    for (int i = 1; i < 255; i++) powers[i] = powers[i - 1] ^ doubled(powers[i - 1]);
    sbox[0] = 0x63;
    for (int i = 0; i < 255; i++) {
        unsigned x = powers[(255 - i) % 255], spread = x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4;
        sbox[powers[i]] = (uint8_t)(spread ^ spread >> 8 ^ 0x63);
    }
}

void aes_round(uint8_t out[16], const uint8_t in[16], const uint8_t key[16]) {
    uint8_t state[16];
    for (int i = 0; i < 16; i++) state[i] = sbox[in[i * 5 % 16] ^ key[i * 5 % 16]];
    for (int i = 0; i < 16; i++) {
        const uint8_t *column = state + (i & 12);
        uint8_t next = column[(i + 1) & 3];
        out[i] = doubled(state[i] ^ next) ^ next ^ column[(i + 2) & 3] ^ column[(i + 3) & 3];
    }
}
