/* The public products. */
#include "job.h"

static int multiply(job_runner *run, size_t block_size, char2_diffusion_matrix matrix, uint8_t *y,
                    const uint8_t *x, size_t count) {
    if ((unsigned)matrix > CHAR2_DIFFUSION_D2_INVERSE) return -1;
    run(&(diffusion_job){.matrix = matrix, .block_size = block_size}, y, x, count);
    return 0;
}

#define PRODUCT(name, run, block_size)                                                    \
    int name(char2_diffusion_matrix matrix, uint8_t *y, const uint8_t *x, size_t count) { \
        return multiply(run, block_size, matrix, y, x, count);                            \
    }

#define PRODUCTS(suffix, run)                  \
    PRODUCT(char2_diffusion64##suffix, run, 8) \
    PRODUCT(char2_diffusion128##suffix, run, 16)

EACH_PORTABLE_VARIANT(PRODUCTS)
#if CHAR2_X86_64
EACH_X86_VARIANT(PRODUCTS)
PRODUCTS(_shuffle_table_var, char2_diffusion_run_shuffle_table_var)
#endif
