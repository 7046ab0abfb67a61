/* char2's round on five AVX2 registers, as a stand-in for the specification's. */
#include "../../../lib/src/icepole/one_state_avx2.c" // NOLINT(bugprone-suspicious-include)
#include "../../spec/icepole.h"

#include <ctaudit.h>

CT_STAND_IN(register_round, spec_icepole_round, 2, 0)
