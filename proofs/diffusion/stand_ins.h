/* The specification is slow to evaluate, so these stand in for it once they are proved. */
#include "../spec/diffusion.h"
#include "../spec/shark.h"

#include <char2.h>
#include <ctaudit.h>

static void one_block64(spec_matrix matrix, uint8_t *y, const uint8_t *x) {
    char2_diffusion64_broadcast_portable((char2_diffusion_matrix)matrix, y, x, 1);
}

static void one_block128(spec_matrix matrix, uint8_t *y, const uint8_t *x) {
    char2_diffusion128_broadcast_portable((char2_diffusion_matrix)matrix, y, x, 1);
}

static uint8_t sbox_entry(uint8_t x) {
    char2_aes_sbox_table_var(&x, &x, 1);
    return x;
}

static uint8_t inverse_sbox_entry(uint8_t x) {
    char2_aes_inverse_sbox_table_var(&x, &x, 1);
    return x;
}

CT_STAND_IN(one_block64, spec_diffusion64, 3, 0)
CT_STAND_IN(one_block128, spec_diffusion128, 3, 0)
CT_STAND_IN(sbox_entry, spec_aes_sbox, 1, 1)
CT_STAND_IN(inverse_sbox_entry, spec_aes_inverse_sbox, 1, 1)

/* A stand-in is proved anew for other pointers, so every block goes through this one. */
static _Alignas(8) uint8_t block[16];
