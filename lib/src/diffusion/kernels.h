/* What the generated kernels, words.h and vectors.h, expect to find before them. */
#ifndef CHAR2_DIFFUSION_KERNELS_H
#define CHAR2_DIFFUSION_KERNELS_H

#include "../common/barrier.h"
#include "../common/compiler.h"
#include "char2/aes_sbox.h"
#include "generated/matrices.h"
#include "generated/sboxes.h"
#include "job.h"

#include <string.h>

static inline const matrix_tables *tables_of(char2_diffusion_matrix matrix) {
    if (matrix == CHAR2_DIFFUSION_D1) return &matrix_d1;
    return matrix == CHAR2_DIFFUSION_D2 ? &matrix_d2 : &matrix_d2_inverse;
}

#endif
