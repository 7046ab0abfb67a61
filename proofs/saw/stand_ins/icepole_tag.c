/* char2's test of a tag's difference, as a stand-in for the specification's. */
#include "../../../lib/src/icepole/duplex.c" // NOLINT(bugprone-suspicious-include)
#include "../../spec/icepole.h"

#include <ctaudit.h>

static uint64_t plain_mask(uint64_t word) {
    return 0 - (uint64_t)spec_is_zero(word);
}

/* Only a function that has a stand-in is left uninterpreted. */
static bool is_zero_by_mask(uint64_t word) {
    return mask_if_zero(word) & 1;
}

CT_STAND_IN(mask_if_zero, plain_mask, 1, sizeof(uint64_t))
CT_STAND_IN(is_zero_by_mask, spec_is_zero, 1, sizeof(bool))
