#include "traces.h"

#include "ring.h"

static void tabulate(const traces *t, const ring *modulo_g) {
    const size_t words = words_of(t->field), n = bits_of(t->field);
    uint64_t *const power = t->excess;
    char2_gf2n_ring_power_of_x(modulo_g, power, 0);
    for (size_t k = 0; k < n; k++) {
        for (size_t i = 0; i < t->degree; i++)
            copy_in_range(t->field, t->powers + (i * n + k) * words, power + i * words);
        char2_gf2n_ring_square(modulo_g, power);
    }
    for (size_t i = 0; i < t->degree; i++)
        add_words(power + i * words, t->powers + i * n * words, words);
}

int char2_gf2n_traces_open(traces *t, const char2_gf2n *field, const uint64_t *g, size_t degree) {
    const size_t n = bits_of(field);
    *t = (traces){field, degree, new_elements(field, degree * n), new_elements(field, n),
                  new_elements(field, degree)};
    unsigned *const exponents = char2_workspace_new(degree, sizeof *exponents);
    int status = CHAR2_GF2N_NO_MEMORY;
    if (t->powers && t->conjugates && t->excess && exponents) {
        for (unsigned i = 0; i < degree; i++) exponents[i] = i;
        const char2_gf2n_sparse dense = {degree, degree, exponents, g};
        ring modulo_g;
        status = char2_gf2n_ring_open(&modulo_g, field, &dense);
        if (status == 0) {
            tabulate(t, &modulo_g);
            char2_gf2n_ring_close(&modulo_g);
        }
    }
    char2_workspace_free(exponents);
    if (status != 0) char2_gf2n_traces_close(t);
    return status;
}

void char2_gf2n_traces_close(traces *t) {
    char2_workspace_free(t->powers);
    char2_workspace_free(t->conjugates);
    char2_workspace_free(t->excess);
}

void char2_gf2n_trace(const traces *t, uint64_t *trace, const uint64_t *u) {
    const size_t words = words_of(t->field), n = bits_of(t->field);
    copy_in_range(t->field, t->conjugates, u);
    for (size_t k = 1; k < n; k++)
        char2_gf2n_sqr(t->field, t->conjugates + k * words, t->conjugates + (k - 1) * words);
    for (size_t i = 0; i < t->degree; i++)
        char2_gf2n_dot(t->field, trace + i * words, t->conjugates, t->powers + i * n * words, n);
}
