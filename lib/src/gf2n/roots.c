/* Root finding: the GCD of f and X^(2^n) + X has each root of f in the field, once. */
#include "ring.h"

typedef int gcd_function(const char2_gf2n *field, uint64_t *gcd, size_t *gcd_degree,
                         const uint64_t *a, const uint64_t *b, size_t degree);

/* On success *product is new work space, with f->degree + 1 elements. */
static int linear_factors(const char2_gf2n *field, uint64_t **product, size_t *count,
                          const char2_gf2n_sparse *f, gcd_function *gcd) {
    ring modulo_f;
    int status = char2_gf2n_ring_open(&modulo_f, field, f);
    if (status != 0) return status;
    const size_t words = words_of(field), size = f->degree * words;
    uint64_t *const work = new_elements(field, 3 * f->degree + 1);
    status = CHAR2_GF2N_NO_MEMORY;
    if (work) {
        uint64_t *const dense = work + size + words, *const power = dense + size;
        for (size_t i = 0; i < f->count; i++)
            copy_in_range(field, dense + f->exponents[i] * words, f->coefficients + i * words);
        char2_gf2n_ring_power_of_x(&modulo_f, power, bits_of(field));
        char2_gf2n_ring_power_of_x(&modulo_f, work, 0);
        add_words(power, work, size);
        status = gcd(field, work, count, dense, power, f->degree);
    }
    char2_gf2n_ring_close(&modulo_f);
    if (status == 0)
        *product = work;
    else
        char2_workspace_free(work);
    return status;
}

int char2_gf2n_poly_root(const char2_gf2n *field, uint64_t *root, int *found,
                         const char2_gf2n_sparse *f, size_t max_roots, const uint64_t *splitters,
                         size_t count) {
    if (!f || max_roots < 1 || max_roots > f->degree) return CHAR2_GF2N_MALFORMED;
    uint64_t *g = NULL;
    size_t root_count = 0;
    int status = linear_factors(field, &g, &root_count, f, char2_gf2n_poly_gcd);
    if (status != 0) return status;
    /* With too many roots, go on with g = 1, which has none. */
    const uint64_t too_many = mask_from_bit((uint64_t)max_roots - root_count, 63);
    for (size_t i = 0; i < (max_roots + 1) * words_of(field); i++) g[i] &= ~too_many;
    g[0] |= too_many & 1;
    status = char2_gf2n_poly_choose_root(field, root, found, g, max_roots, splitters, count);
    char2_workspace_free(g);
    return status;
}

int char2_gf2n_poly_roots_var(const char2_gf2n *field, uint64_t *roots, size_t *count,
                              const char2_gf2n_sparse *f) {
    if (!roots || !count) return CHAR2_GF2N_MALFORMED;
    uint64_t *g = NULL;
    size_t root_count = 0;
    int status = linear_factors(field, &g, &root_count, f, char2_gf2n_poly_gcd_var);
    if (status != 0) return status;
    if (root_count > 0) status = char2_gf2n_poly_split_var(field, roots, g, root_count);
    if (status == 0) *count = root_count;
    char2_workspace_free(g);
    return status;
}

static int has_two_bits_at_most(unsigned e) {
    e &= e - 1;
    return (e & (e - 1)) == 0;
}

size_t char2_gf2n_hfe_exponents(unsigned exponents[CHAR2_GF2N_MAX_HFE_TERMS], size_t degree,
                                unsigned s) {
    if (!exponents || !is_degree(degree)) return 0;
    size_t count = 0, odd_above = 0;
    for (unsigned e = 1; e < degree; e += 2) odd_above += has_two_bits_at_most(e);
    for (unsigned e = 0; e < degree; e++) {
        if (!has_two_bits_at_most(e)) continue;
        if (e % 2 == 0 || --odd_above >= s) exponents[count++] = e;
    }
    return count;
}
