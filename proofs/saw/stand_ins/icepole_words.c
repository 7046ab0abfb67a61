/* char2's rounds on words, as stand-ins for the specification's. */
#include "../../../lib/src/icepole/permute.c" // NOLINT(bugprone-suspicious-include)
#include "../../spec/icepole.h"

#include <ctaudit.h>

/* A file can name each specification only once. */
static void plain_round(uint64_t state[20], uint64_t constant) {
    spec_icepole_round(state, constant);
}

/* A look-up is cheap to prove while its index is five plain bits, and not sums of them. */
static void plain_psi(uint64_t *z, const uint64_t m[5]) {
    psi(z, m);
}

CT_STAND_IN(psi_by_table, plain_psi, 2, 0)
CT_STAND_IN(word_round, spec_icepole_round, 2, 0)
CT_STAND_IN(round_by_table, plain_round, 2, 0)
