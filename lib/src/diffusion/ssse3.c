#include "char2/common.h"

#if CHAR2_X86_64
#define CHAR2_WORD_BYTES 16
#define CPU_SUFFIX _ssse3
#define AES_SUFFIX _shuffle_ssse3
#include "generated/gf16_products.h"
#include "simd.h"

/* Clang gives the load the line of its first use. The barrier keeps that in this function. */
CHAR2_INLINE CHAR2_TARGET word table_for(unsigned factor) {
    word table = *(const unaligned_word *)gf16_products[factor]; /* LEAK: address */
    CHAR2_VECTOR_BARRIER(table);                                 /* LEAK: address */
    return table;
}

/* Section 3.1 of the paper: x[j] selects the table that multiplies column j. */
CHAR2_TARGET void char2_diffusion_run_shuffle_table_var(const diffusion_job *job, uint8_t *out,
                                                        const uint8_t *in, size_t count) {
    const matrix_tables *matrix = tables_of(job->matrix);
    size_t size = count * job->block_size;
    for (size_t done = 0; done < size; done += 16) {
        size_t part = size - done < 16 ? size - done : 16;
        word row, low = {0}, high = {0};
        row_load(&row, in + done, part);
        if (job->block_size == 8) row_repack(&row);
        CHAR2_UNROLL
        for (int j = 0; j < 16; j++) {
            uint8_t x = (uint8_t)(row[j / 8] >> 8 * (j % 8));
            word column = repeat_row(matrix->columns[j]);
            low ^= shuffle(table_for(x & 15), column);
            high ^= shuffle(table_for(x >> 4), column);
        }
        row = low | high << 4;
        if (job->block_size == 8) row_repack(&row);
        row_store(out + done, &row, part);
    }
}
#endif
