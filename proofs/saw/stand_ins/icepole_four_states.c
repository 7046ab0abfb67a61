/* char2's round on four interleaved states, as a stand-in for four of the specification's. */
#include "../../../lib/src/icepole/four_states_avx2.c" // NOLINT(bugprone-suspicious-include)
#include "../../spec/icepole.h"

#include <ctaudit.h>

static void four_rounds(uint64_t states[WORDS][STREAMS], uint64_t constant) {
    for (int j = 0; j < STREAMS; j++) {
        uint64_t state[WORDS];
        for (int i = 0; i < WORDS; i++) state[i] = states[i][j];
        spec_icepole_round(state, constant);
        for (int i = 0; i < WORDS; i++) states[i][j] = state[i];
    }
}

CT_STAND_IN(word_round, four_rounds, 2, 0)
