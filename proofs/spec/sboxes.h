/* The S-boxes that the masked layers compute. AES's is spec_aes_sbox, in shark.h. */
#ifndef SPEC_SBOXES_H
#define SPEC_SBOXES_H

#include <stdint.h>

extern const uint8_t spec_present[16], spec_serpent[8][16], spec_icepole_sbox[32], spec_khazad[256];

#endif
