/* The masked functions under `power`, at a number of shares. Set-up shares each secret. */
#include "../masking.h"

#include <string.h>

enum { MOST_SHARES = 3 };

static void share(void *masked, size_t count, size_t size, size_t shares) {
    uint8_t secret[20 * sizeof(uint64_t)];
    ct_secret(secret, count * size);
    for (size_t i = 0; i < count; i++)
        ct_require(char2_masked_share((uint8_t *)masked + i * shares * size, secret + i * size,
                                      size, shares, &fresh) == 0);
}

/* `state` is `words` masked words, and so is `other` if there are two operands. */
#define OPERATION(name, type, words, operands, call)                  \
    CT_TARGET_EACH(name, shares, 2, MOST_SHARES) {                    \
        type state[words * MOST_SHARES], other[words * MOST_SHARES];  \
        int status = -1;                                              \
        share(state, words, sizeof(type), shares);                    \
        if (operands == 2) share(other, words, sizeof(type), shares); \
        CT_RUN(status = call);                                        \
        ct_require(status == 0);                                      \
        ct_output(state, words *shares * sizeof(type));               \
    }

#define MASKED(name, type, words, call) OPERATION(name, type, words, 1, call)
#define LAYER(name, type, bits) MASKED(name, type, bits, char2_##name(state, shares, &fresh))

OPERATION(masked_and, uint32_t, 1, 2, char2_masked_and(state, state, other, shares, &fresh))
OPERATION(masked_and_paired, uint16_t, 2, 2,
          char2_masked_and_paired(state, state, other, shares, &fresh))
LAYER(masked_refresh, uint32_t, 1)
LAYER(masked_present, uint32_t, 4)
LAYER(masked_present_paired, uint16_t, 4)
LAYER(masked_icepole, uint32_t, 5)
LAYER(masked_aes, uint32_t, 8)
LAYER(masked_khazad_paired, uint16_t, 8)
MASKED(masked_serpent, uint32_t, 4, char2_masked_serpent(state, 1, shares, &fresh))
MASKED(masked_icepole_permute, uint64_t, 20, char2_masked_icepole_permute(state, 1, shares, &fresh))

/* The controls. */

static void draw_zeros(void *unused, void *bytes, size_t size) {
    (void)unused;
    memset(bytes, 0, size);
}

static const char2_random_source zeros = {draw_zeros, NULL};

MASKED(control_zeroed_randomness, uint32_t, 4, char2_masked_present(state, shares, &zeros))

CT_TARGET(control_unmasked) {
    uint32_t state[4 * 2] = {0};
    for (size_t bit = 0; bit < 4; bit++) ct_secret(state + 2 * bit, sizeof *state);
    CT_RUN(char2_masked_present(state, 2, &fresh));
    ct_output(state, sizeof state);
}

void plain_and(uint32_t c[2], const uint32_t a[2], const uint32_t b[2], const uint32_t *random);

CT_TARGET(control_plain_c) {
    uint32_t a[2], b[2], c[2], random;
    share(a, 1, sizeof *a, 2);
    share(b, 1, sizeof *b, 2);
    ct_random(&random, sizeof random);
    CT_RUN(plain_and(c, a, b, &random));
    ct_output(c, sizeof c);
}
