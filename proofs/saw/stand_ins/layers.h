/* The layers of one variant of the ciphers, as stand-ins for the specification's S-boxes and
 * products. The including file has included the variant, which defines `word`. */
#include "../../spec/diffusion.h"
#include "../../spec/shark.h"

#include <ctaudit.h>

static void plain_aes_layer(uint8_t *state, size_t words, bool inverse) {
    for (size_t i = 0; i < words * sizeof(word); i++)
        state[i] = (inverse ? spec_aes_inverse_sbox : spec_aes_sbox)(state[i]);
}

static void plain_present_layer(uint8_t *state, size_t words, bool inverse) {
    uint8_t (*const sbox)(uint8_t) = inverse ? spec_present_inverse_sbox : spec_present_sbox;
    for (size_t i = 0; i < words * sizeof(word); i++)
        state[i] = (uint8_t)((sbox(state[i] & 15) & 15) | sbox(state[i] >> 4) << 4);
}

/* By an entry in which all three differ, since SAW compares no pointers to constants. */
static spec_matrix matrix_of(const matrix_tables *tables) {
    const unsigned entry = tables->columns[0][3];
    if (entry == spec_diffusion_entry(SPEC_D1, 3, 0)) return SPEC_D1;
    return entry == spec_diffusion_entry(SPEC_D2, 3, 0) ? SPEC_D2 : SPEC_D2_TRANSPOSED;
}

static void plain_broadcast(uint8_t *rows, const matrix_tables *tables) {
    for (size_t at = 0; at < CHAR2_ROW_WORDS * sizeof(word); at += 16)
        spec_diffusion128(matrix_of(tables), rows + at, rows + at);
}

/* A file can name each specification only once. */
static void plain_shuffle(uint8_t *rows, const matrix_tables *tables) {
    plain_broadcast(rows, tables);
}

CT_STAND_IN(aes_layer, plain_aes_layer, 3, 0)
CT_STAND_IN(present_layer, plain_present_layer, 3, 0)
CT_STAND_IN(row_broadcast, plain_broadcast, 2, 0)
CT_STAND_IN(row_shuffle, plain_shuffle, 2, 0)
