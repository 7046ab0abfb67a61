/* The product of a vector and a matrix over GF(2), on which HFE's linear maps rest, equals its
 * definition. The widths fill one, two and three AVX2 registers, and the rows pass one word. */
#include "../lib/src/hfe/vector.h"

#include <ctaudit.h>

enum { ROWS = 67, SPARE_WORDS = 3 };

CT_TARGET_EACH(hfe_add_product, words, 3, 6, 9) {
    static uint64_t matrix[ROWS * HFE_VECTOR_WORDS + SPARE_WORDS];
    hfe_vector vector, sum, expected;
    ct_secret(matrix, (ROWS * words + SPARE_WORDS) * sizeof *matrix);
    ct_secret(vector, sizeof vector);
    ct_secret(sum, sizeof sum);
    for (size_t j = 0; j < words; j++) {
        expected[j] = sum[j];
        for (size_t i = 0; i < ROWS; i++)
            expected[j] ^= matrix[i * words + j] & (0 - get_bit(vector, i));
    }
    char2_hfe_add_product(sum, vector, matrix, ROWS, words);
    ct_equal(sum, expected, words * sizeof *sum);
}
