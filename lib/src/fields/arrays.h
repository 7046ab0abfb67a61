/* Element-wise products of arrays. Part of field.h. */

enum { LARGEST_BLOCK = 256 };

typedef void block_kernel(element *r, const element *a, const element *b, size_t count);

/* Runs a kernel that takes only whole blocks, of a size that is a power of two, on any count. */
static void mul_in_blocks(block_kernel *kernel, size_t block, element *r, const element *a,
                          const element *b, size_t count) {
    size_t rest = count & (block - 1), whole = count - rest;
    if (whole > 0) kernel(r, a, b, whole);
    if (rest == 0) return;

    element padded[2 * LARGEST_BLOCK];
    memset(padded, 0, 2 * block * sizeof(element));
    memcpy(padded, a + whole, rest * sizeof(element));
    memcpy(padded + block, b + whole, rest * sizeof(element));
    kernel(padded, padded, padded + block, block);
    memcpy(r + whole, padded, rest * sizeof(element));
    char2_wipe(padded, 2 * block * sizeof(element));
}

void PUBLIC(mul_array_table_var)(element *r, const element *a, const element *b, size_t count) {
    for (size_t i = 0; i < count; i++) r[i] = mul_by_tables(a[i], b[i]);
}

#define LANES 64
#define WORD uint64_t
#define TARGET
#define PIN CHAR2_BARRIER
#include "bitsliced.h"

#if CHAR2_X86_64
#define LANES 256
#define WORD u64x4
#define TARGET CHAR2_AVX2
#define PIN CHAR2_VECTOR_BARRIER
#include "bitsliced.h"
#endif

#if CHAR2_X86_64 && BITS <= 6
#include "arrays_shuffle.h"
#define MUL_ARRAY_AVX2 PUBLIC(mul_array_shuffle)
#else
#define MUL_ARRAY_AVX2 PUBLIC(mul_array_bitsliced256)
#endif

void PUBLIC(mul_array)(element *r, const element *a, const element *b, size_t count) {
    CHAR2_DISPATCH(AVX2, MUL_ARRAY_AVX2, PUBLIC(mul_array_bitsliced64))(r, a, b, count);
}
