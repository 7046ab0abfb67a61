/* DAGS leaves no secret on the stack: two calls with different secrets leave the same bytes there.
 * The sanitizers' frames are larger than those that it wipes, so only full effort compares them. */
#define _POSIX_C_SOURCE 200809L
#include "dags_support.h"
#include "footprint.h"

static exchange e;
static const dags_functions *functions;

static void generate(void *unused) {
    (void)unused;
    functions->keypair_derand(e.pk, e.sk, e.seed);
}

static void encapsulate(void *unused) {
    (void)unused;
    functions->enc_derand(e.ct, e.ss, e.pk, e.seed);
}

static void decapsulate(void *unused) {
    (void)unused;
    functions->dec(e.recovered, e.ct, e.sk);
}

int main(void) {
    static void (*const operations[])(void *) = {generate, encapsulate, decapsulate};
    static uint8_t first[STACK_ROOM];
    const int is_full = effort() >= FULL;
    test_rng rng = {5};
    e = new_exchange(&rng, is_full ? DAGS5 : DAGS1);
    for (int variant = 0; variant < (is_full ? VARIANTS : 1); variant++) {
        functions = &e.set->variants[variant];
        for (size_t i = 0; i < COUNT_OF(operations); i++) {
            measure_footprint(operations[i], NULL, 0);
            memcpy(first, probe.dead_stack, sizeof first);
            random_bytes(&rng, e.seed, CHAR2_DAGS_SEED_BYTES);
            e.sk[1] ^= 1;
            const footprint used = measure_footprint(operations[i], NULL, 0);
            CHECK(used.heap == 0 && used.stack <= (is_full ? 100 : 256) * 1024,
                  "operation %zu takes %zu bytes", i, used.stack);
            CHECK(!is_full || memcmp(first, probe.dead_stack, sizeof first) == 0, "operation %zu",
                  i);
        }
    }
    free_exchange(&e);
    return 0;
}
