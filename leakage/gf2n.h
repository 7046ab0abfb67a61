/* The fields that the targets and claims of GF(2^n) run in, found by n. */
#ifndef LEAKAGE_GF2N_H
#define LEAKAGE_GF2N_H

#include "../lib/src/gf2n/moduli.h"
#include "../proofs/spec/gf2n.h"
#include "cpu.h"

#define NEEDS_CLMUL_AVX2 \
    ct_needs(char2_cpu_has(CHAR2_CPU_PCLMUL | CHAR2_CPU_AVX2), "PCLMULQDQ and AVX2")

#define MAX_WORDS CHAR2_GF2N_MAX_WORDS

/* 63 and 256 have no reduction of their own. The modulus of 63 leaves it one bit at a time. */
#define SIZE_OF(n, a, b, c) n,
#define EVERY_SIZE CHAR2_GF2N_SPECIALISED(SIZE_OF) 63, 256
#define EACH_WIDTH 63, 103, 174, 233, 283, 354, 448, 511, 576
#define SOME_SIZES 174, 256, 571

static inline const spec_gf2n *modulus_of_size(size_t n) {
#define LISTED(n, a, b, c) {{n, a, b, c}},
    static const spec_gf2n moduli[] = {CHAR2_GF2N_SPECIALISED(LISTED){{2, 1}},
                                       {{3, 1}},
                                       {{11, 2}},
                                       {{41, 3}},
                                       {{63, 62}},
                                       {{256, 10, 5, 2}}};
    const spec_gf2n *modulus = moduli;
    while (modulus->exponents[0] != n) modulus++;
    return modulus;
}

static inline char2_gf2n field_of_size(size_t n) {
    const unsigned *exponents = modulus_of_size(n)->exponents;
    char2_gf2n field = {{0}};
    ct_require(char2_gf2n_init(&field, exponents, exponents[2] ? 5 : 3) == 0);
    return field;
}

static inline size_t bytes_in(size_t n) {
    return (n + 63) / 64 * sizeof(uint64_t);
}

#endif
