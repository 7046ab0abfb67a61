/* Chooses the AES S-box for this CPU. */
#include "char2/aes_sbox.h"

#include "job.h"

void char2_aes_sbox(uint8_t *out, const uint8_t *in, size_t count) {
    FASTEST(char2_aes_sbox_shuffle, char2_aes_sbox_bitsliced)(out, in, count);
}

void char2_aes_inverse_sbox(uint8_t *out, const uint8_t *in, size_t count) {
    FASTEST(char2_aes_inverse_sbox_shuffle, char2_aes_inverse_sbox_bitsliced)(out, in, count);
}
