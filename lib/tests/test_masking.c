/* The masked functions against their tables, at every number of shares. */
#include "../../proofs/spec/icepole.h"
#include "../../proofs/spec/sboxes.h"
#include "../../proofs/spec/shark.h"
#include "conditions.h"

#include <char2.h>

typedef struct {
    test_rng rng;
    size_t drawn;
} counting_rng;

static void fill(void *context, void *bytes, size_t size) {
    counting_rng *counter = context;
    random_bytes(&counter->rng, bytes, size);
    counter->drawn += size;
}

static counting_rng counter = {{1}, 0};
static const char2_random_source source = {fill, &counter};

static uint8_t *share(const void *plain, size_t count, size_t size, size_t shares) {
    uint8_t *masked = random_block(&counter.rng, count * shares * size);
    for (size_t i = 0; i < count; i++)
        CHECK(char2_masked_share(masked + i * shares * size, (const uint8_t *)plain + i * size,
                                 size, shares, &source) == 0,
              "%zu shares", shares);
    return masked;
}

/* Frees the shares. */
static void recombine(void *plain, uint8_t *masked, size_t count, size_t size, size_t shares) {
    for (size_t i = 0; i < count; i++)
        CHECK(char2_masked_recombine((uint8_t *)plain + i * size, masked + i * shares * size, size,
                                     shares) == 0,
              "%zu shares", shares);
    free(masked);
}

enum { PRESENT = 8, ICEPOLE, AES, KHAZAD, BOXES }; /* Serpent's come first. */

#define RUN_LAYER(suffix, type)                                                                   \
    static int run##suffix(unsigned box, void *state, size_t shares,                              \
                           const char2_random_source *random) {                                   \
        static int (*const layers[])(type *, size_t, const char2_random_source *) = {             \
            char2_masked_present##suffix, char2_masked_icepole##suffix, char2_masked_aes##suffix, \
            char2_masked_khazad##suffix};                                                         \
        return box < PRESENT ? char2_masked_serpent##suffix(state, box, shares, random)           \
                             : layers[box - PRESENT](state, shares, random);                      \
    }
RUN_LAYER(, uint32_t)
RUN_LAYER(_paired, uint16_t)
#if CHAR2_X86_64
RUN_LAYER(_avx2, uint32_t)
#endif

typedef struct {
    size_t size;
    unsigned needs;
    int (*run)(unsigned box, void *state, size_t shares, const char2_random_source *random);
} width;

static const width widths[] = {
    {4, 0, run},
    {2, 0, run_paired},
#if CHAR2_X86_64
    {32, CHAR2_CPU_AVX2, run_avx2},
#endif
};

static unsigned entry(unsigned box, unsigned x) {
    if (box < PRESENT) return spec_serpent[box][x];
    if (box < AES) return box == PRESENT ? spec_present[x] : spec_icepole_sbox[x];
    return box == AES ? spec_aes_sbox((uint8_t)x) : spec_khazad[x];
}

/* The lanes hold the inputs from `first` up. */
static void check_layer(const width *w, unsigned box, size_t shares, unsigned first) {
    const size_t bits = box >= AES ? 8 : box == ICEPOLE ? 5 : 4;
    uint8_t in[8 * 32] = {0}, out[8 * 32], expected[8 * 32] = {0};
    for (unsigned lane = 0; lane < 8 * w->size; lane++) {
        const unsigned x = (first + lane) % (1U << bits), y = entry(box, x);
        for (size_t bit = 0; bit < bits; bit++) {
            in[bit * w->size + lane / 8] |= (uint8_t)((x >> bit & 1) << lane % 8);
            expected[bit * w->size + lane / 8] |= (uint8_t)((y >> bit & 1) << lane % 8);
        }
    }
    uint8_t *masked = share(in, bits, w->size, shares);
    CHECK(w->run(box, masked, shares, &source) == 0, "box %u, %zu shares", box, shares);
    recombine(out, masked, bits, w->size, shares);
    CHECK(memcmp(out, expected, bits * w->size) == 0, "box %u, %zu shares of %zu bytes", box,
          shares, w->size);
}

/* Pairs must halve the gadgets, or nearly so if the number of ANDs is odd. */
static void check_pairing(void) {
    for (unsigned box = 0; box < BOXES; box++) {
        size_t drawn[2];
        for (size_t i = 0; i < 2; i++) {
            uint32_t state[8 * 2] = {0};
            counter.drawn = 0;
            widths[i].run(box, state, 2, &source);
            drawn[i] = counter.drawn / (2 * sizeof(uint32_t));
        }
        CHECK(drawn[1] == (drawn[0] + 1) / 2, "box %u: %zu ANDs in %zu", box, drawn[0], drawn[1]);
    }
}

typedef int and_fn(uint32_t *, const uint32_t *, const uint32_t *, size_t,
                   const char2_random_source *);

static int and_paired(uint32_t *c, const uint32_t *a, const uint32_t *b, size_t shares,
                      const char2_random_source *random) {
    return char2_masked_and_paired((uint16_t *)c, (const uint16_t *)a, (const uint16_t *)b, shares,
                                   random);
}

static void check_gadgets(and_fn *multiply, char2_masked_layer_fn *refresh, size_t count,
                          size_t size, size_t shares) {
    const size_t total = count * size, randomness = shares * (shares - 1) / 2 * total;
    uint8_t a[32], b[32], c[32], before[32 * CHAR2_MAX_SHARES];
    random_bytes(&counter.rng, a, total);
    random_bytes(&counter.rng, b, total);
    uint8_t *left = share(a, count, size, shares), *right = share(b, count, size, shares);
    memcpy(before, left, total * shares);
    counter.drawn = 0;
    if (refresh) {
        CHECK(refresh((uint32_t *)left, shares, &source) == 0 && counter.drawn == randomness,
              "%zu shares", shares);
        for (size_t i = 0; i < shares; i++)
            CHECK(memcmp(before + i * size, left + i * size, size), "share %zu is stale", i);
    }
    counter.drawn = 0;
    CHECK(multiply((uint32_t *)right, (uint32_t *)left, (uint32_t *)right, shares, &source) == 0 &&
              counter.drawn == randomness,
          "%zu shares", shares);
    recombine(c, right, count, size, shares);
    for (size_t i = 0; i < total; i++) CHECK(c[i] == (a[i] & b[i]), "%zu shares", shares);
    free(left);
}

typedef int permutation_fn(uint64_t *, unsigned, size_t, const char2_random_source *);

static void check_permutation(permutation_fn *permute, unsigned rounds, size_t shares) {
    uint64_t state[20], result[20];
    random_bytes(&counter.rng, state, sizeof state);
    uint8_t *masked = share(state, 20, sizeof *state, shares);
    CHECK(permute((uint64_t *)masked, 13, shares, &source) == -1, "13 rounds");
    CHECK(permute((uint64_t *)masked, rounds, shares, &source) == 0, "%zu shares", shares);
    recombine(result, masked, 20, sizeof *state, shares);
    spec_icepole_permute(state, rounds);
    CHECK(memcmp(result, state, sizeof state) == 0, "%u rounds, %zu shares", rounds, shares);
}

static void check_refusals(void) {
    uint32_t state[8] = {7};
    const char2_random_source empty = {NULL, NULL};
    const int statuses[] = {
        char2_masked_aes(state, 1, &source),
        char2_masked_aes(state, CHAR2_MAX_SHARES + 1, &source),
        char2_masked_aes(NULL, 2, &source),
        char2_masked_present(state, 2, NULL),
        char2_masked_present(state, 2, &empty),
        char2_masked_serpent(state, 8, 2, &source),
        char2_masked_and(state, state, NULL, 2, &source),
        char2_masked_and_paired((uint16_t *)state, NULL, (uint16_t *)state, 2, &source),
        char2_masked_refresh(state, 0, &source),
        char2_masked_share(state, NULL, 4, 2, &source),
        char2_masked_share(state, state + 4, SIZE_MAX, 2, &source),
        char2_masked_recombine(state, state + 4, 4, 1),
        char2_masked_icepole_permute(NULL, 6, 2, &source),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++) CHECK(statuses[i] == -1, "call %zu", i);
    CHECK(state[0] == 7, "a failure wrote something");
}

int main(void) {
    for (size_t shares = CHAR2_MIN_SHARES; shares <= CHAR2_MAX_SHARES; shares++) {
        const unsigned rounds = shares < 15 ? 14 - (unsigned)shares : 1;
        for (const width *w = widths; w < widths + COUNT_OF(widths); w++)
            for (unsigned box = 0; box < BOXES && can_run(w->needs, "layers on AVX2 words"); box++)
                for (unsigned x = 0; x < (shares < 4 ? 256 : 1); x += 8 * (unsigned)w->size)
                    check_layer(w, box, shares, x + 13 * (unsigned)shares);
        check_gadgets(char2_masked_and, char2_masked_refresh, 1, 4, shares);
        check_gadgets(and_paired, NULL, 2, 2, shares);
        check_permutation(char2_masked_icepole_permute, rounds, shares);
        check_permutation(char2_masked_icepole_permute_portable, rounds, shares);
#if CHAR2_X86_64
        if (can_run(CHAR2_CPU_AVX2, "gadgets on AVX2 words"))
            check_gadgets(char2_masked_and_avx2, char2_masked_refresh_avx2, 1, 32, shares);
#endif
    }
    check_pairing();
    check_refusals();
    return 0;
}
