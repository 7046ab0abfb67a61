/* The gadgets and layers on words of 32 bits. */
#include "../common/barrier.h"

typedef uint32_t word, lanes, unit;
#define WORD_TARGET
#define SEAL CHAR2_BARRIER
#define PAIRED 0
#define LAYER(name) char2_masked_##name

#include "layer.h"
#include "single.h"
