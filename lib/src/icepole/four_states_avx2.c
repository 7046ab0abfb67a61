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

CHAR2_INLINE CHAR2_AVX2 void exchange_blocks(word s[WORDS], size_t rate, operation op, uint8_t *out,
                                             const uint8_t *in, size_t at) {
    CHAR2_UNROLL
    for (size_t i = 0; i < 15; i++) s[i] = exchange_vector(s[i], op, out, in, at + 32 * i);
    if (rate == STREAMS * (size_t)128) {
        s[15] = exchange_vector(s[15], op, out, in, at + 480);
        s[16] ^= inner_padding(op);
    } else {
        s[15] ^= inner_padding(op);
    }
}

#define COPY_COLUMN(y, to, from)     \
    to[4 * y] = from[4 * y];         \
    to[4 * y + 1] = from[4 * y + 1]; \
    to[4 * y + 2] = from[4 * y + 2]; \
    to[4 * y + 3] = from[4 * y + 3];
#define LOAD_COLUMN(y, ...) COPY_COLUMN(y, s, kept)
#define STORE_COLUMN(y, ...) COPY_COLUMN(y, kept, s)

/* A local copy with constant indices lets much of the state stay in registers between blocks. */
CHAR2_AVX2 void char2_icepole_blocks_x4_avx2(uint64_t *state, size_t rate, operation op,
                                             uint8_t *out, const uint8_t *in, size_t size) {
    word *const kept = (word *)state, s[WORDS];
    EACH_COLUMN(LOAD_COLUMN)
    for (size_t at = 0; at < size; at += rate) {
        /* One test of `op` for each block, not for each word. */
        if (op == ENCRYPT)
            exchange_blocks(s, rate, ENCRYPT, out, in, at);
        else if (op == DECRYPT)
            exchange_blocks(s, rate, DECRYPT, out, in, at);
        else
            exchange_blocks(s, rate, ABSORB, out, in, at);
        KEEP_LOOP
        for (unsigned i = 0; i < SHORT_ROUNDS; i++) word_round(s, round_constants[i]);
    }
    EACH_COLUMN(STORE_COLUMN)
}

#endif
