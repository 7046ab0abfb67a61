/* Each variant gives for many blocks at once what the portable one gives for each alone, which
 * shark.h holds to the specification. The round keys are arbitrary.
 *
 * The public functions only hand a job to these runners. Calling them directly allows two rounds,
 * which enter every loop twice. The real 6 and 8 take minutes, and are left to the full tier. */
#include "../../lib/src/diffusion/job.h"
#include "variants.h"

#ifndef ROUNDS
#define ROUNDS 2
#endif

enum { LONGEST = LONG_INPUT(128, 512), MOST_ROUNDS = 8 };

static void claim(job_runner *run, size_t block_size, bool decrypt, size_t rounds, size_t size) {
    static uint8_t keys[16 * (MOST_ROUNDS + 1)], in[LONGEST], fast[LONGEST], expected[LONGEST];
    const diffusion_job job = {
        .matrix = decrypt ? CHAR2_DIFFUSION_D2_INVERSE : CHAR2_DIFFUSION_D2,
        .block_size = block_size,
        .rounds = (unsigned)rounds,
        .decrypt = decrypt,
        .keys = keys,
    };
    ct_secret(keys, 16 * (rounds + 1));
    ct_secret(in, size);
    /* The short cipher keeps each coordinate of a key in both nibbles. */
    for (size_t i = 0; block_size == 8 && i < 16 * (rounds + 1); i++)
        keys[i] = (uint8_t)((keys[i] & 15) | keys[i] << 4);
    run(&job, fast, in, size / block_size);
    for (size_t at = 0; at < size; at += block_size)
        char2_diffusion_run_broadcast_portable(&job, expected + at, in + at, 1);
    ct_equal(fast, expected, size);
}

#define MANY_BLOCKS(bits, direction, decrypt, suffix, batch, cpu)                               \
    CT_TARGET_EACH(shark##bits##_##direction##suffix##_many, rounds, ROUNDS) {                  \
        NEEDS_##cpu;                                                                            \
        claim(char2_diffusion_run##suffix, bits / 8, decrypt, rounds, LONG_INPUT(bits, batch)); \
    }

#define CIPHERS(suffix, batch, cpu)                      \
    MANY_BLOCKS(64, encrypt, false, suffix, batch, cpu)  \
    MANY_BLOCKS(64, decrypt, true, suffix, batch, cpu)   \
    MANY_BLOCKS(128, encrypt, false, suffix, batch, cpu) \
    MANY_BLOCKS(128, decrypt, true, suffix, batch, cpu)

EACH_VARIANT(CIPHERS)
