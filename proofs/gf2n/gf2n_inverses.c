/* Each inversion equals spec/gf2n.c. An inverse has too high a degree for any method but
 * exhaustion, so the field is small; wide fields rest on the tests. */
#include "../../leakage/gf2n.h"

#define INVERSE(name, cpu)                                \
    CT_TARGET_EACH(name, n, 2, 11) {                      \
        uint64_t a, r, expected;                          \
        NEEDS_##cpu;                                      \
        const char2_gf2n field = field_of_size(n);        \
        ct_secret(&a, sizeof a);                          \
        char2_##name(&field, &r, &a);                     \
        spec_gf2n_inv(modulus_of_size(n), &expected, &a); \
        ct_equal(&r, &expected, sizeof r);                \
    }

INVERSE(gf2n_inv, ANY)
INVERSE(gf2n_inv_power, ANY)
ON_X86(INVERSE(gf2n_inv_divsteps, CLMUL_AVX2))
