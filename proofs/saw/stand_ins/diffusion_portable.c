#include "../../../lib/src/diffusion/portable.c" // NOLINT(bugprone-suspicious-include)
#include "layers.h"

/* Only a function that has a stand-in is left uninterpreted. */
static uint8_t present_entry(uint8_t x) {
    return map_each_nibble(x, present_normal_form[0]) & 15;
}

static uint8_t present_inverse_entry(uint8_t x) {
    return map_each_nibble(x, present_normal_form[1]) & 15;
}

CT_STAND_IN(present_entry, spec_present_sbox, 1, 1)
CT_STAND_IN(present_inverse_entry, spec_present_inverse_sbox, 1, 1)
