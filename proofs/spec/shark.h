/* The definition of the two SHARK-like ciphers, written to be read. None of it is constant time. */
#ifndef SPEC_SHARK_H
#define SPEC_SHARK_H

#include <stdint.h>

uint8_t spec_aes_sbox(uint8_t x);
uint8_t spec_aes_inverse_sbox(uint8_t x);

/* Of the low nibble. */
uint8_t spec_present_sbox(uint8_t x);
uint8_t spec_present_inverse_sbox(uint8_t x);

typedef struct {
    int block_size;            /* 8 or 16 bytes */
    int rounds;                /* 6 or 8 */
    uint8_t round_keys[9][16]; /* The 64-bit cipher uses the first 8 bytes of each. */
} spec_shark;

void spec_shark_init(spec_shark *cipher, int block_size, int rounds, const uint8_t key[16]);

/* One block, in place. */
void spec_shark_encrypt(const spec_shark *cipher, uint8_t *block);
void spec_shark_decrypt(const spec_shark *cipher, uint8_t *block);

#endif
