/* One constant-time target for each masked function, at a number of shares. masking/ has the
 * targets for power. */
#include "masking.h"

enum { MOST_SHARES = 3 };

/* `state` and `other` are each `words` masked words, and are marked as one. */
#define MASKED(name, cpu, type, words, ...)                                   \
    CT_TARGET_EACH(name, shares, 2, MOST_SHARES) {                            \
        type state[2 * words * MOST_SHARES], *other = state + words * shares; \
        (void)other;                                                          \
        int status = 0;                                                       \
        NEEDS_##cpu;                                                          \
        ct_secret(state, 2 * words * shares * sizeof(type));                  \
        CT_RUN(__VA_ARGS__);                                                  \
        ct_require(status == 0);                                              \
        ct_output(state, words *shares * sizeof(type));                       \
    }

#define CALL(name, cpu, type, words, ...) \
    MASKED(name, cpu, type, words, status = char2_##name(state, __VA_ARGS__))

#define LAYERS(suffix, cpu, type, parts)                               \
    CALL(masked_present##suffix, cpu, type, 4 * parts, shares, &fresh) \
    CALL(masked_icepole##suffix, cpu, type, 5 * parts, shares, &fresh) \
    CALL(masked_aes##suffix, cpu, type, 8 * parts, shares, &fresh)     \
    CALL(masked_khazad##suffix, cpu, type, 8 * parts, shares, &fresh)  \
    MASKED(masked_serpent##suffix, cpu, type, 4 * parts,               \
           for (unsigned box = 0; box < 8; box++) status |=            \
           char2_masked_serpent##suffix(state, box, shares, &fresh))

EACH_WORD(LAYERS)

CALL(masked_share, ANY, uint32_t, 1, other, sizeof *other, shares, &fresh)
CALL(masked_recombine, ANY, uint32_t, 1, other, sizeof *other, shares)
CALL(masked_and, ANY, uint32_t, 1, state, other, shares, &fresh)
CALL(masked_and_paired, ANY, uint16_t, 2, state, other, shares, &fresh)
CALL(masked_refresh, ANY, uint32_t, 1, shares, &fresh)
CALL(masked_icepole_permute, ANY, uint64_t, 20, 6, shares, &fresh)
CALL(masked_icepole_permute_portable, ANY, uint64_t, 20, 6, shares, &fresh)
#if CHAR2_X86_64
CALL(masked_and_avx2, AVX2, uint32_t, 8, state, other, shares, &fresh)
CALL(masked_refresh_avx2, AVX2, uint32_t, 8, shares, &fresh)
CALL(masked_icepole_permute_avx2, AVX2, uint64_t, 20, 6, shares, &fresh)
#endif
