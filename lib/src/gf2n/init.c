/* Sets a field up, once its modulus is known to be irreducible. All of this is public. */
#include "field.h"

#include <string.h>

#define LISTED(n, a, b, c) {n, {a, b, c}},
static const modulus specialised[] = {CHAR2_GF2N_SPECIALISED(LISTED)};
enum { UNLISTED = sizeof specialised / sizeof *specialised };

/* A polynomial of degree up to n, so one bit longer than an element. */
typedef struct {
    uint64_t words[MAX_WORDS + 1];
} polynomial;

/* -1 for the zero polynomial. */
static int degree_of(const polynomial *p) {
    int word = MAX_WORDS, bit = 63;
    while (word >= 0 && p->words[word] == 0) word--;
    if (word < 0) return -1;
    while ((p->words[word] >> bit) == 0) bit--;
    return 64 * word + bit;
}

static void add_shifted(polynomial *sum, const polynomial *p, unsigned shift) {
    uint64_t carry = 0;
    for (unsigned i = shift / 64; i <= MAX_WORDS; i++) {
        const uint64_t word = p->words[i - shift / 64];
        sum->words[i] ^= word << shift % 64 | carry;
        carry = word >> 1 >> (63 - shift % 64);
    }
}

static int is_coprime_to(modulus m, polynomial a) {
    const polynomial one = {{1}};
    polynomial b = one;
    add_shifted(&b, &one, m.bits);
    for (int i = 0; i < MIDDLE_TERMS && m.middle[i]; i++) add_shifted(&b, &one, m.middle[i]);
    for (;;) {
        const int a_degree = degree_of(&a), b_degree = degree_of(&b);
        if (a_degree < 0 || b_degree < 0) return a_degree == 0 || b_degree == 0;
        if (a_degree >= b_degree)
            add_shifted(&a, &b, (unsigned)(a_degree - b_degree));
        else
            add_shifted(&b, &a, (unsigned)(b_degree - a_degree));
    }
}

/* Rabin's test: f divides x^(2^n) + x, and is coprime to x^(2^k) + x for each proper divisor k of
 * n. Squaring modulo f needs no field. */
static int is_irreducible(const char2_gf2n *ring) {
    const modulus m = modulus_of(ring);
    polynomial power = {{2}};
    for (unsigned k = 1;; k++) {
        char2_gf2n_sqr(ring, power.words, power.words);
        polynomial difference = power;
        difference.words[0] ^= 2;
        if (k == m.bits) return degree_of(&difference) < 0;
        if (m.bits % k == 0 && !is_coprime_to(m, difference)) return 0;
    }
}

static int is_well_formed(const unsigned *exponents, size_t count) {
    if (!exponents || (count != 3 && count != 5)) return 0;
    for (size_t i = 1; i < count; i++)
        if (exponents[i] >= exponents[i - 1]) return 0;
    return exponents[0] <= CHAR2_GF2N_MAX_BITS && exponents[count - 1] == 0;
}

int char2_gf2n_init(char2_gf2n *field, const unsigned *exponents, size_t count) {
    if (!field || !is_well_formed(exponents, count)) return CHAR2_GF2N_MALFORMED;
    modulus m = {.bits = exponents[0]};
    memcpy(m.middle, exponents + 1, (count - 2) * sizeof *exponents);
    size_t slot = 0;
    while (slot < UNLISTED && memcmp(&m, &specialised[slot], sizeof m) != 0) slot++;

    const field_kernels *kernels =
        CHAR2_DISPATCH(CLMUL_AVX2, char2_gf2n_clmul_kernels, char2_gf2n_portable_kernels) + slot;
    char2_gf2n candidate = {{[FIELD_KERNELS] = (uintptr_t)kernels,
                             [FIELD_SLOT] = slot,
                             [FIELD_WORDS] = words_for(m.bits),
                             [FIELD_BITS] = m.bits}};
    for (int i = 0; i < MIDDLE_TERMS; i++) candidate.opaque[FIELD_MIDDLE + i] = m.middle[i];
    if (slot == UNLISTED && !is_irreducible(&candidate)) return CHAR2_GF2N_REDUCIBLE;
    *field = candidate;
    return 0;
}

unsigned char2_gf2n_bits(const char2_gf2n *field) {
    return bits_of(field);
}

size_t char2_gf2n_words(const char2_gf2n *field) {
    return words_of(field);
}
