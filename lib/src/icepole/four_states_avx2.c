/* Four states, one in each lane of AVX2. The parallel format deals words to the streams in turn,
 * so 32 bytes of the message are one word of every state, and nothing needs transposing. */
#include "blocks.h"

#if CHAR2_X86_64

/* The caller's array is of uint64_t. */
typedef uint64_t word __attribute__((vector_size(32), aligned(8), may_alias));
#define WORD_TARGET CHAR2_AVX2
#include "word_round.h"

CHAR2_AVX2 int char2_icepole_permute_x4_avx2(uint64_t states[80], unsigned rounds) {
    if (rounds > FULL_ROUNDS) return CHAR2_ICEPOLE_MISUSE;
    for (unsigned i = 0; i < rounds; i++) word_round((word *)states, round_constants[i]);
    return 0;
}

CHAR2_INLINE CHAR2_AVX2 void exchange_blocks(word *s, size_t words, operation op, uint8_t *out,
                                             const uint8_t *in, size_t at) {
    CHAR2_UNROLL
    for (size_t i = 0; i < 15; i++) s[i] = exchange_vector(s[i], op, out, in, at + 32 * i);
    if (words == 16) s[15] = exchange_vector(s[15], op, out, in, at + 32 * 15);
    s[words] ^= inner_padding(op);
}

CHAR2_AVX2 void char2_icepole_blocks_x4_avx2(uint64_t *state, size_t rate, operation op,
                                             uint8_t *out, const uint8_t *in, size_t size) {
    for (size_t at = 0; at < size; at += rate) {
        exchange_blocks((word *)state, rate >> 5, op, out, in, at);
        char2_icepole_permute_x4_avx2(state, SHORT_ROUNDS);
    }
}

#endif
