/* Expands to CLAIM(suffix, batch, cpu) for each variant of the products and ciphers that has code
 * of its own. `batch` is the bytes that its long-input code takes, if it has any. */
#include "../../leakage/cpu.h"

#define EACH_VARIANT(CLAIM)                   \
    CLAIM(_table_var, 0, ANY)                 \
    CLAIM(_broadcast_portable, 0, ANY)        \
    CLAIM(_shuffle_portable, 128, ANY)        \
    ON_X86(CLAIM(_broadcast_ssse3, 0, SSSE3)) \
    ON_X86(CLAIM(_shuffle_ssse3, 256, SSSE3)) \
    ON_X86(CLAIM(_broadcast_avx2, 0, AVX2))   \
    ON_X86(CLAIM(_shuffle_avx2, 512, AVX2))

/* A batch, then enough to fill the widest word and part of another. */
#define LONG_INPUT(bits, batch) (batch + 48 - 8 * (bits == 64))
