/* Runs jobs in constant time, on any type of word.
 *
 * The state is always made of rows: 16 bytes whose low and high nibbles are two vectors. A 128-bit
 * block is a row as it stands, and two 64-bit blocks are repacked into one. Many rows are
 * transposed into 16 slices, and stay so through all the rounds.
 *
 * The including file supplies the generated kernels, CPU_SUFFIX, AES_SUFFIX, row_repack,
 * row_add_key, slices_add_key, present_layer and aes_layer. */
#include "../common/stack.h"
#include "generated/slices.h"

typedef enum { ROW_BROADCAST, ROW_SHUFFLE, SLICES_SHUFFLE } technique;

/* Algorithm 2 is compiled once for each matrix, so that its choices are made at compile time.
 * Slices get a function for each: a compiler that sees all three at once spills more. */
#define SLICES_TIMES(name)                                          \
    static CHAR2_TARGET void slices_times_##name(word slices[16]) { \
        slices_shuffle(slices, &matrix_##name);                     \
    }
SLICES_TIMES(d1)
SLICES_TIMES(d2)
SLICES_TIMES(d2_inverse)

static void (*const slices_times[])(word slices[16]) = {
    [CHAR2_DIFFUSION_D1] = slices_times_d1,
    [CHAR2_DIFFUSION_D2] = slices_times_d2,
    [CHAR2_DIFFUSION_D2_INVERSE] = slices_times_d2_inverse,
};

CHAR2_INLINE CHAR2_TARGET void multiply(technique how, word *state, char2_diffusion_matrix matrix) {
    if (how == SLICES_SHUFFLE)
        slices_times[matrix](state);
    else if (how == ROW_BROADCAST)
        row_broadcast(state, tables_of(matrix));
    else if (matrix == CHAR2_DIFFUSION_D1)
        row_shuffle(state, &matrix_d1);
    else if (matrix == CHAR2_DIFFUSION_D2)
        row_shuffle(state, &matrix_d2);
    else
        row_shuffle(state, &matrix_d2_inverse);
}

CHAR2_INLINE CHAR2_TARGET void substitute(technique how, word *state, const diffusion_job *job) {
    size_t words = how == SLICES_SHUFFLE ? 16 : CHAR2_ROW_WORDS;
    if (job->block_size == 8)
        present_layer(state, words, job->decrypt);
    else
        aes_layer(state, words, job->decrypt);
}

CHAR2_INLINE CHAR2_TARGET void add_key(technique how, word *state, const uint8_t key[16]) {
    if (how == SLICES_SHUFFLE)
        slices_add_key(state, key);
    else
        row_add_key(state, key);
}

/* A plain product passes through the loop once, so that the large kernels are inlined once. */
CHAR2_INLINE CHAR2_TARGET void transform(technique how, word *state, const diffusion_job *job) {
    for (unsigned step = 0;; step++) {
        if (job->rounds) {
            add_key(how, state, round_key(job, step));
            if (step == job->rounds) return;
            if (!job->decrypt) substitute(how, state, job);
        }
        multiply(how, state, job->matrix);
        if (!job->rounds) return;
        if (job->decrypt) substitute(how, state, job);
    }
}

CHAR2_INLINE CHAR2_TARGET void run_rows(technique how, const diffusion_job *job, uint8_t *out,
                                        const uint8_t *in, size_t size) {
    word row[CHAR2_ROW_WORDS];
    for (size_t done = 0; done < size; done += sizeof row) {
        size_t part = size - done < sizeof row ? size - done : sizeof row;
        row_load(row, in + done, part);
        if (job->block_size == 8) row_repack(row);
        transform(how, row, job);
        if (job->block_size == 8) row_repack(row);
        row_store(out + done, row, part);
    }
}

/* row_repack for every row: swaps the high nibbles of slice j with the low ones of slice j + 8. */
CHAR2_INLINE CHAR2_TARGET void slices_repack(word slices[16]) {
    CHAR2_UNROLL
    for (int j = 0; j < 8; j++) {
        word difference = (slices[j] >> 4 ^ slices[j + 8]) & 0x0f0f0f0f0f0f0f0f;
        slices[j] ^= difference << 4;
        slices[j + 8] ^= difference;
    }
}

/* The compiler keeps the sums of slices_shuffle, about 64 words, on the stack. */
CHAR2_DEFINE_STACK_WIPE(wipe_kernel_frame, 96 * sizeof(word));

static CHAR2_TARGET void run_slices(const diffusion_job *job, uint8_t *out, const uint8_t *in,
                                    size_t size) {
    word slices[16];
    for (size_t done = 0; done < size; done += sizeof slices) {
        slices_load(slices, in + done);
        if (job->block_size == 8) slices_repack(slices);
        transform(SLICES_SHUFFLE, slices, job);
        if (job->block_size == 8) slices_repack(slices);
        slices_store(out + done, slices);
    }
    wipe_kernel_frame();
    char2_wipe(slices, sizeof slices);
}

#define RUNNER(name) CHAR2_JOIN(char2_diffusion_run_##name, CPU_SUFFIX)

CHAR2_TARGET void RUNNER(broadcast)(const diffusion_job *job, uint8_t *out, const uint8_t *in,
                                    size_t count) {
    run_rows(ROW_BROADCAST, job, out, in, count * job->block_size);
}

CHAR2_TARGET void RUNNER(shuffle)(const diffusion_job *job, uint8_t *out, const uint8_t *in,
                                  size_t count) {
    size_t size = count * job->block_size, rest = size % sizeof(word[16]), sliced = size - rest;
    if (sliced) run_slices(job, out, in, sliced);
    if (rest) run_rows(ROW_SHUFFLE, job, out + sliced, in + sliced, rest);
}

enum { AES_WORDS = 64 / sizeof(word) };

static CHAR2_TARGET void aes_bytes_in_words(uint8_t *out, const uint8_t *in, size_t count,
                                            bool inverse) {
    word buffer[AES_WORDS];
    size_t done = 0;
    for (; count - done >= sizeof buffer; done += sizeof buffer) {
        CHAR2_UNROLL
        for (size_t n = 0; n < AES_WORDS; n++) buffer[n] = load_word(in + done + n * sizeof(word));
        aes_layer(buffer, AES_WORDS, inverse);
        CHAR2_UNROLL
        for (size_t n = 0; n < AES_WORDS; n++) store_word(out + done + n * sizeof(word), buffer[n]);
    }
    if (done < count) {
        memset(buffer, 0, sizeof buffer);
        memcpy(buffer, in + done, count - done);
        aes_layer(buffer, AES_WORDS, inverse);
        memcpy(out + done, buffer, count - done);
    }
    char2_wipe(buffer, sizeof buffer);
}

void CHAR2_JOIN(char2_aes_sbox, AES_SUFFIX)(uint8_t *out, const uint8_t *in, size_t count) {
    aes_bytes_in_words(out, in, count, false);
}

void CHAR2_JOIN(char2_aes_inverse_sbox, AES_SUFFIX)(uint8_t *out, const uint8_t *in, size_t count) {
    aes_bytes_in_words(out, in, count, true);
}
