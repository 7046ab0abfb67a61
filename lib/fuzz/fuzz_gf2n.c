/* Set-up takes just the well-formed moduli that NTL calls irreducible, and in each field that it
 * sets up, every variant agrees with the specification. */
#include "../tests/gf2n_support.h"
#include "../tests/ntl_peer.h"
#include "input.h"

enum { MOST_EXPONENTS = 6, MOST_TRIES = 2000 };

static int expected_status(const unsigned *exponents, size_t count) {
    if (count != 3 && count != 5) return CHAR2_GF2N_MALFORMED;
    for (size_t i = 0; i < count; i++)
        if (i + 1 < count ? exponents[i] <= exponents[i + 1] : exponents[i] != 0)
            return CHAR2_GF2N_MALFORMED;
    if (exponents[0] > CHAR2_GF2N_MAX_BITS) return CHAR2_GF2N_MALFORMED;
    return ntl_is_irreducible(exponents, count) ? 0 : CHAR2_GF2N_REDUCIBLE;
}

static spec_gf2n draw_modulus(unsigned n) {
    spec_gf2n modulus = {{n}};
    const unsigned middle_terms = n > 3 && draw_below(2) ? 3 : 1;
    for (unsigned i = 1; i <= middle_terms; i++) {
        const unsigned least = middle_terms + 1 - i;
        modulus.exponents[i] = least + (unsigned)draw_below(modulus.exponents[i - 1] - least);
    }
    return modulus;
}

/* A modulus with up to two faults: its count, or any byte of an exponent. */
static void try_set_up(const spec_gf2n *modulus) {
    unsigned list[MOST_EXPONENTS] = {0};
    size_t count = term_count(modulus);
    memcpy(list, modulus->exponents, sizeof modulus->exponents);
    for (size_t left = draw_below(3); left > 0; left--) {
        const size_t kind = draw_below(4), at = draw_below(MOST_EXPONENTS - 1);
        if (kind == 0) count = draw_below(MOST_EXPONENTS + 1);
        if (kind == 1) list[at] = list[at + 1];
        if (kind == 2) list[at] += 1 + (unsigned)draw_below(8);
        if (kind == 3) damage((uint8_t *)&list[at], sizeof *list);
    }
    unsigned *exponents = (unsigned *)exact_copy((const uint8_t *)list, count * sizeof *list);
    char2_gf2n field = {{0}};
    const int status = char2_gf2n_init(&field, exponents, count);
    CHECK(status == expected_status(list, count) && (status == 0 || is_zero(&field, sizeof field)),
          "%zu exponents: %u, %u, %u, %u, %u", count, list[0], list[1], list[2], list[3], list[4]);
    free(exponents);
}

static void try_arithmetic(const spec_gf2n *modulus) {
    const char2_gf2n field = field_of(modulus);
    const size_t size = spec_gf2n_words(modulus) * sizeof(uint64_t);
    uint64_t *a = random_elements(&case_rng, &field, 1), *b = random_elements(&case_rng, &field, 1);
    uint64_t *r = random_elements(&case_rng, &field, 1);
    const size_t used = draw_below(2) ? size : draw_below(size);
    memset(a, 0, size);
    draw_bytes(a, used);
    draw_bytes(b, size);
    for (const gf2n_variant *v = gf2n_variants; v < gf2n_variants + COUNT_OF(gf2n_variants); v++) {
        if (!char2_cpu_has(v->needs)) continue;
        run_variant(v, &field, r, a, b);
        CHECK(is_right(modulus, v, r, a, b), "%s, n = %u", v->name, modulus->exponents[0]);
    }
    check_repetitions(&case_rng, modulus);
    free(a), free(b), free(r);
}

void try_case(void) {
    const size_t kind = draw_below(4), largest = kind == 0 ? CHAR2_GF2N_MAX_BITS : 130;
    const unsigned n = 2 + (unsigned)draw_below(largest - 1);
    spec_gf2n modulus = kind == 1 ? specialised[n % COUNT_OF(specialised)] : draw_modulus(n);
    try_set_up(&modulus);
    for (int tries = 0; !ntl_is_irreducible(modulus.exponents, term_count(&modulus)); tries++) {
        if (tries == MOST_TRIES) return;
        modulus = draw_modulus(n);
    }
    try_arithmetic(&modulus);
}
