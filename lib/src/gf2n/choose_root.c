/* Choosing a root in constant time, without a GCD and without learning how many there are.
 *
 * Multiply g by a power of X until its degree is the public L, and work modulo that product G. A
 * residue e then stands for the set of nonzero roots at which it does not vanish; X^L stands for
 * all. The product with Tr(uX) + 1 keeps the roots whose trace is 0, and we take it unless it is
 * zero. Just one root z is left if X e = z e, which gives z by a division. */
#include "traces.h"

typedef struct {
    const char2_gf2n *field;
    size_t degree, size; /* L, and the words in a residue. */
    uint64_t *modulus;   /* G */
    uint64_t *candidates, *product, *trace;
} chooser;

static void pad_modulus(const chooser *c, const uint64_t *g) {
    const size_t words = words_of(c->field);
    copy_elements(c->field, c->modulus, g, c->degree + 1);
    for (size_t pass = 0; pass < c->degree; pass++) {
        const uint64_t is_short = ~nonzero_mask(c->modulus + c->size, words);
        for (size_t at = c->size; at > 0; at -= words)
            copy_if(is_short, c->modulus + at, c->modulus + at - words, words);
        for (size_t i = 0; i < words; i++) c->modulus[i] &= ~is_short;
    }
}

/* p has room for one more element. */
static void multiply_by_x(const chooser *c, uint64_t *p) {
    const size_t words = words_of(c->field);
    memmove(p + words, p, c->size * sizeof *p);
    memset(p, 0, words * sizeof *p);
    for (size_t at = 0; at < c->size; at += words)
        add_product(c->field, p + at, p + c->size, c->modulus + at);
}

/* product += scalar * candidates */
static void add_multiple(const chooser *c, const uint64_t *scalar) {
    for (size_t at = 0; at < c->size; at += words_of(c->field))
        add_product(c->field, c->product + at, scalar, c->candidates + at);
}

static int narrow_candidates(const chooser *c, const uint64_t *splitters, size_t count) {
    const size_t words = words_of(c->field);
    traces t;
    const int status = char2_gf2n_traces_open(&t, c->field, c->modulus, c->degree);
    if (status != 0) return status;
    for (size_t i = 0; i < count; i++) {
        char2_gf2n_trace(&t, c->trace, splitters + i * words);
        c->trace[0] ^= 1;
        memset(c->product, 0, c->size * sizeof *c->product);
        for (size_t at = c->size; at > 0; at -= words) {
            multiply_by_x(c, c->product);
            add_multiple(c, c->trace + at - words);
        }
        copy_if(nonzero_mask(c->product, c->size), c->candidates, c->product, c->size);
    }
    char2_gf2n_traces_close(&t);
    return 0;
}

/* Returns all ones if exactly one candidate is left, which then is in z. */
static uint64_t read_candidate(const chooser *c, uint64_t *z) {
    const size_t words = words_of(c->field);
    uint64_t *const divisor = c->trace;
    memcpy(c->product, c->candidates, c->size * sizeof *c->product);
    multiply_by_x(c, c->product);
    for (size_t at = 0; at < c->size; at += words) {
        const uint64_t is_usable = nonzero_mask(c->candidates + at, words);
        copy_if(is_usable, divisor, c->candidates + at, words);
        copy_if(is_usable, z, c->product + at, words);
    }
    char2_gf2n_inv(c->field, divisor, divisor);
    char2_gf2n_mul(c->field, z, z, divisor);
    add_multiple(c, z);
    return nonzero_mask(c->candidates, c->size) & ~nonzero_mask(c->product, c->size);
}

int char2_gf2n_poly_choose_root(const char2_gf2n *field, uint64_t *root, int *found,
                                const uint64_t *g, size_t max_roots, const uint64_t *splitters,
                                size_t count) {
    if (!field || !root || !found || !g || !is_degree(max_roots) || (count && !splitters))
        return CHAR2_GF2N_MALFORMED;
    const size_t words = words_of(field), size = max_roots * words, room = size + words;
    uint64_t *const work = new_elements(field, 4 * (max_roots + 1) + 1);
    if (!work) return CHAR2_GF2N_NO_MEMORY;
    const chooser c = {field, max_roots, size, work, work + room, work + 2 * room, work + 3 * room};
    uint64_t *const z = work + 4 * room;

    copy_in_range(field, z, g);
    const uint64_t has_zero = ~nonzero_mask(z, words);
    pad_modulus(&c, g);
    memcpy(c.candidates, c.modulus, size * sizeof *work);
    const int status = count ? narrow_candidates(&c, splitters, count) : 0;
    if (status == 0) {
        const uint64_t is_single = read_candidate(&c, z);
        for (size_t i = 0; i < words; i++) root[i] = z[i] & is_single & ~has_zero;
        *found = (int)((is_single | has_zero) & 1);
    }
    char2_workspace_free(work);
    return status;
}
