/* The gadgets and layers on vectors of 256 bits. */
#include "../common/barrier.h"
#include "../common/x86.h"

#if CHAR2_X86_64
typedef uint32_t word __attribute__((vector_size(32), aligned(4), may_alias));
typedef word lanes;
typedef uint32_t unit;
#define WORD_TARGET CHAR2_AVX2
#define SEAL CHAR2_VECTOR_BARRIER
#define PAIRED 0
#define LAYER(name) char2_masked_##name##_avx2

#include "layer.h"
#include "single.h"
#endif
