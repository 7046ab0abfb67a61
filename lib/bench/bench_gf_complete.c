/* Multiply-accumulate beside gf-complete, on the same aligned buffers in the same layout.
 *
 * gf-complete runs its default region method, which is its SIMD one, with our polynomials. The
 * constant changes on every call, and is never 0 or 1, for which gf-complete has short cuts. */
#include "../tests/support.h"
#include "timer.h"

#include <char2.h>
#include <gf_complete.h>

enum { LARGEST = 65536 };

/* The gap keeps the two buffers from sharing the low 12 bits of their addresses. */
static _Alignas(64) uint8_t memory[2 * LARGEST + 2048];
static uint8_t *const source = memory, *const sum = memory + LARGEST + 2048;

typedef struct {
    int bits, size;
    gf_t *peer;
    void (*ours)(uint8_t *sum, uint8_t c, const uint8_t *a, size_t count);
} match;

enum { FIRST_CONSTANT = 2, CONSTANTS = 13 };

static void run_ours(const void *context) {
    const match *m = context;
    for (int c = FIRST_CONSTANT; c < FIRST_CONSTANT + CONSTANTS; c++)
        m->ours(sum, (uint8_t)(c * 17), source, (size_t)m->size);
}

static void run_peer(const void *context) {
    const match *m = context;
    for (int c = FIRST_CONSTANT; c < FIRST_CONSTANT + CONSTANTS; c++)
        m->peer->multiply_region.w32(m->peer, source, sum, (c * 17) & ((1 << m->bits) - 1), m->size,
                                     1);
}

static void check_agreement(const match *m) {
    static uint8_t ours[LARGEST];
    memset(sum, 0, LARGEST);
    run_ours(m);
    memcpy(ours, sum, LARGEST);
    memset(sum, 0, LARGEST);
    run_peer(m);
    CHECK(memcmp(ours, sum, LARGEST) == 0, "the libraries disagree in GF(2^%d)", m->bits);
}

static void compare(match m, uint64_t polynomial) {
    static const int sizes[] = {256, 2048, 4096, LARGEST};
    gf_t peer;
    CHECK(gf_init_hard(&peer, m.bits, GF_MULT_DEFAULT, GF_REGION_DEFAULT, GF_DIVIDE_DEFAULT,
                       polynomial, 0, 0, NULL, NULL),
          "gf-complete refused GF(2^%d)", m.bits);
    m.peer = &peer;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        m.size = sizes[i];
        check_agreement(&m);
        contestant pair[] = {{.run = run_ours, .context = &m}, {.run = run_peer, .context = &m}};
        race(pair, COUNT_OF(pair));
        printf("  GF(2^%d) %8d %10.1f %12.1f %8.2f\n", m.bits, m.size, pair[0].median / CONSTANTS,
               pair[1].median / CONSTANTS, pair[1].median / pair[0].median);
    }
    gf_free(&peer, 0);
}

int main(void) {
    random_bytes(&(test_rng){1}, source, LARGEST);
    printf("Multiply-accumulate, median of %d rounds; GF(2^4) has two elements to a byte.\nFigures "
           "are for one call, in %s.\n\n",
           BENCH_ROUNDS, TICK_UNIT);
    printf("  %-7s %8s %10s %12s %8s\n", "field", "bytes", "char2", "gf-complete", "speed-up");
    compare((match){.bits = 4, .ours = char2_gf16_mul_add_packed}, 0x13);
    compare((match){.bits = 8, .ours = char2_gf256_mul_add}, 0x11b);
    printf("\n");
    return 0;
}
