/* Berlekamp's trace algorithm. Tr(uX) parts the roots by one bit, and with u running through a
 * basis any two are parted at last, so it needs no randomness. */
#include "traces.h"

/* The factors lie end to end, each without its leading 1. A linear one is thus its root. */
typedef struct {
    const char2_gf2n *field;
    size_t degree;
    uint64_t *factors, *trace, *halves[2], *scratch;
    size_t *degrees; /* Of the factor that starts at each element. */
} factoring;

/* halves[bit] = the GCD of a factor and the trace plus `bit`. Returns its degree. */
static size_t half_of(const factoring *f, size_t start, unsigned bit) {
    const size_t words = words_of(f->field), degree = f->degrees[start];
    uint64_t *const half = f->halves[bit];
    copy_elements(f->field, half, f->factors + start * words, degree);
    memset(half + degree * words, 0, words * sizeof *half);
    half[degree * words] = 1;
    copy_elements(f->field, f->scratch, f->trace, f->degree);
    f->scratch[0] ^= bit;
    return char2_gf2n_euclid_var(f->field, half, degree + 1, f->scratch, f->degree) - 1;
}

/* Returns how many factors it split. */
static size_t split_by_trace(const factoring *f) {
    const size_t words = words_of(f->field);
    size_t splits = 0;
    for (size_t start = 0, degree; start < f->degree; start += degree) {
        degree = f->degrees[start];
        const size_t first = degree > 1 ? half_of(f, start, 0) : 0;
        if (first == 0 || first == degree) continue;
        f->degrees[start + first] = half_of(f, start, 1);
        f->degrees[start] = first;
        copy_elements(f->field, f->factors + start * words, f->halves[0], first);
        copy_elements(f->field, f->factors + (start + first) * words, f->halves[1], degree - first);
        splits++;
    }
    return splits;
}

static int is_less(const uint64_t *a, const uint64_t *b, size_t words) {
    while (words > 1 && a[words - 1] == b[words - 1]) words--; /* LEAK: branch */
    return a[words - 1] < b[words - 1];
}

/* The roots are distinct, so each one's rank is its place. */
static void write_sorted(const factoring *f, uint64_t *roots) {
    const size_t words = words_of(f->field);
    for (size_t i = 0; i < f->degree; i++) {
        const uint64_t *const root = f->factors + i * words;
        size_t rank = 0;
        for (size_t k = 0; k < f->degree; k++) rank += is_less(f->factors + k * words, root, words);
        for (size_t k = 0; k < words; k++) roots[rank * words + k] = root[k]; /* LEAK: address */
    }
}

static int split(const factoring *f, uint64_t *roots) {
    traces t;
    const int status = char2_gf2n_traces_open(&t, f->field, f->factors, f->degree);
    if (status != 0) return status;
    if (nonzero_mask(t.excess, f->degree * words_of(f->field))) { /* LEAK: branch */
        char2_gf2n_traces_close(&t);
        return CHAR2_GF2N_MALFORMED;
    }
    f->degrees[0] = f->degree;
    for (size_t count = 1, bit = 0; count < f->degree; bit++) {
        uint64_t u[MAX_WORDS] = {0};
        u[bit / 64] = (uint64_t)1 << bit % 64;
        char2_gf2n_trace(&t, f->trace, u);
        count += split_by_trace(f);
    }
    char2_gf2n_traces_close(&t);
    write_sorted(f, roots);
    return 0;
}

int char2_gf2n_poly_split_var(const char2_gf2n *field, uint64_t *roots, const uint64_t *g,
                              size_t degree) {
    if (!field || !roots || !g || !is_degree(degree)) return CHAR2_GF2N_MALFORMED;
    if (degree == 1) {
        copy_in_range(field, roots, g);
        return 0;
    }
    const size_t room = (degree + 1) * words_of(field);
    uint64_t *const work = new_elements(field, 5 * (degree + 1));
    size_t *const degrees = char2_workspace_new(degree, sizeof *degrees);
    int status = CHAR2_GF2N_NO_MEMORY;
    if (work && degrees) {
        const factoring f = {
            field,           degree, work, work + room, {work + 2 * room, work + 3 * room},
            work + 4 * room, degrees};
        copy_elements(field, f.factors, g, degree);
        status = split(&f, roots);
    }
    char2_workspace_free(work);
    char2_workspace_free(degrees);
    return status;
}
