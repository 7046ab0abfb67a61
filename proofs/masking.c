/* Each masked function, recombined, equals its specification for all inputs and all masks, at a
 * number of shares. A claim is named after its function. */
#include "../leakage/masking.h"
#include "spec/icepole.h"
#include "spec/sboxes.h"
#include "spec/shark.h"

#include <string.h>

enum { MOST_SHARES = 3, LARGEST = 8 * 32 };

typedef struct {
    size_t count, size; /* Of the words, and of one in bytes. */
    _Alignas(8) uint8_t plain[LARGEST], masked[MOST_SHARES * LARGEST];
} words;

/* In whole words where it can, so that `equiv` takes 64 lanes at a time. */
static void add(uint8_t *sum, const uint8_t *term, size_t size) {
    size_t at = 0;
    for (uint64_t a, b; at + sizeof a <= size; at += sizeof a) {
        memcpy(&a, sum + at, sizeof a);
        memcpy(&b, term + at, sizeof b);
        a ^= b;
        memcpy(sum + at, &a, sizeof a);
    }
    for (; at < size; at++) sum[at] ^= term[at];
}

/* Every sharing of every value arises so. */
static void share(words *w, size_t count, size_t size, size_t shares) {
    *w = (words){.count = count, .size = size};
    ct_secret(w->plain, count * size);
    for (size_t i = 0; i < count; i++) {
        uint8_t *const first = w->masked + i * shares * size;
        ct_random(first + size, (shares - 1) * size);
        add(first, w->plain + i * size, size);
        for (size_t k = 1; k < shares; k++) add(first, first + k * size, size);
    }
}

/* Claims that the shares add up to `plain`. */
static void claim(const words *w, size_t shares) {
    _Alignas(8) uint8_t sum[LARGEST] = {0};
    for (size_t i = 0; i < w->count * shares; i++)
        add(sum + i / shares * w->size, w->masked + i * w->size, w->size);
    ct_equal(sum, w->plain, w->count * w->size);
}

static void look_up(words *w, const uint8_t *table) {
    uint8_t result[LARGEST] = {0};
    for (size_t lane = 0; lane < 8 * w->size; lane++) {
        unsigned x = 0;
        for (size_t bit = 0; bit < w->count; bit++)
            x |= (w->plain[bit * w->size + lane / 8] >> lane % 8 & 1U) << bit;
        const unsigned y = table[x];
        for (size_t bit = 0; bit < w->count; bit++)
            result[bit * w->size + lane / 8] |= (uint8_t)((y >> bit & 1) << lane % 8);
    }
    memcpy(w->plain, result, sizeof result);
}

static const uint8_t *aes_table(void) {
    static uint8_t table[256];
    for (int x = 0; x < 256; x++) table[x] = spec_aes_sbox((uint8_t)x);
    return table;
}

#define LAYER(name, cpu, type, parts, bits, table)                       \
    CT_TARGET_EACH(name, shares, 2, MOST_SHARES) {                       \
        words w;                                                         \
        NEEDS_##cpu;                                                     \
        const uint8_t *entries = table;                                  \
        share(&w, bits, parts * sizeof(type), shares);                   \
        ct_require(char2_##name((type *)w.masked, shares, &fresh) == 0); \
        look_up(&w, entries);                                            \
        claim(&w, shares);                                               \
    }

#define LAYERS(suffix, cpu, type, parts)                                                          \
    LAYER(masked_present##suffix, cpu, type, parts, 4, spec_present)                              \
    LAYER(masked_icepole##suffix, cpu, type, parts, 5, spec_icepole_sbox)                         \
    LAYER(masked_aes##suffix, cpu, type, parts, 8, aes_table())                                   \
    LAYER(masked_khazad##suffix, cpu, type, parts, 8, spec_khazad)                                \
    CT_TARGET_EACH(masked_serpent##suffix, shares, 2, MOST_SHARES) {                              \
        words w;                                                                                  \
        NEEDS_##cpu;                                                                              \
        for (unsigned box = 0; box < 8; box++) {                                                  \
            share(&w, 4, parts * sizeof(type), shares);                                           \
            ct_require(char2_masked_serpent##suffix((type *)w.masked, box, shares, &fresh) == 0); \
            look_up(&w, spec_serpent[box]);                                                       \
            claim(&w, shares);                                                                    \
        }                                                                                         \
    }

EACH_WORD(LAYERS)

#define AND(suffix, cpu, type, parts)                                                             \
    CT_TARGET_EACH(masked_and##suffix, shares, 2, MOST_SHARES) {                                  \
        words a, b;                                                                               \
        const size_t count = sizeof(type) == 2 ? 2 : 1;                                           \
        NEEDS_##cpu;                                                                              \
        share(&a, count, parts * sizeof(type), shares);                                           \
        share(&b, count, parts * sizeof(type), shares);                                           \
        ct_require(char2_masked_and##suffix((type *)a.masked, (type *)a.masked, (type *)b.masked, \
                                            shares, &fresh) == 0);                                \
        for (size_t i = 0; i < LARGEST; i++) a.plain[i] &= b.plain[i];                            \
        claim(&a, shares);                                                                        \
    }

EACH_WORD(AND)

#define REFRESH(name, cpu, size)                                             \
    CT_TARGET_EACH(name, shares, 2, MOST_SHARES) {                           \
        words w;                                                             \
        NEEDS_##cpu;                                                         \
        share(&w, 1, size, shares);                                          \
        ct_require(char2_##name((uint32_t *)w.masked, shares, &fresh) == 0); \
        claim(&w, shares);                                                   \
    }

REFRESH(masked_refresh, ANY, 4)
ON_X86(REFRESH(masked_refresh_avx2, AVX2, 32))

CT_TARGET_EACH(masked_share, shares, 2, MOST_SHARES) {
    words w = {.count = 1, .size = 5};
    ct_secret(w.plain, w.size);
    ct_require(char2_masked_share(w.masked, w.plain, w.size, shares, &fresh) == 0);
    claim(&w, shares);
}

CT_TARGET_EACH(masked_recombine, shares, 2, MOST_SHARES) {
    words w = {.count = 1, .size = 5};
    ct_secret(w.masked, shares * w.size);
    ct_require(char2_masked_recombine(w.plain, w.masked, w.size, shares) == 0);
    claim(&w, shares);
}

/* One round, from any sharing. The others run the same code with another constant. */
#define PERMUTATION(name, cpu)                                                  \
    CT_TARGET_EACH(name, shares, 2, MOST_SHARES) {                              \
        words w;                                                                \
        NEEDS_##cpu;                                                            \
        share(&w, 20, sizeof(uint64_t), shares);                                \
        ct_require(char2_##name((uint64_t *)w.masked, 1, shares, &fresh) == 0); \
        spec_icepole_permute((uint64_t *)w.plain, 1);                           \
        claim(&w, shares);                                                      \
    }

PERMUTATION(masked_icepole_permute, ANY)
PERMUTATION(masked_icepole_permute_portable, ANY)
ON_X86(PERMUTATION(masked_icepole_permute_avx2, AVX2))
