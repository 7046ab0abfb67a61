#include "dags.h"

#include "../../lib/src/hash/kangaroo_twelve.h"

#include <string.h>

enum { MESSAGE = SPEC_DAGS_MESSAGE, MAX_N = SPEC_DAGS_MAX_N };

const spec_dags spec_dags_sets[3] = {
    {5, 0x25, 16, 832, 416, 16, 13},
    {6, 0x43, 36, 1216, 512, 32, 11},
    {6, 0x43, 36, 2112, 704, 64, 11},
};

static unsigned low_half(const spec_dags *p, unsigned a) {
    return a % (1U << p->bits);
}

static unsigned symbol_mul(const spec_dags *p, unsigned a, unsigned b) {
    unsigned product = 0;
    for (; b; b >>= 1) {
        if (b & 1) product ^= a;
        a <<= 1;
        if ((a ^ p->modulus) < a) a ^= p->modulus;
    }
    return product;
}

static unsigned mul(const spec_dags *p, unsigned a, unsigned b) {
    const unsigned a1 = a >> p->bits, a0 = low_half(p, a), b1 = b >> p->bits, b0 = low_half(p, b);
    const unsigned top = symbol_mul(p, a1, b1);
    return (symbol_mul(p, a1, b0) ^ symbol_mul(p, a0, b1) ^ symbol_mul(p, top, p->beta_factor))
               << p->bits |
           (symbol_mul(p, a0, b0) ^ symbol_mul(p, top, 2));
}

static unsigned inv(const spec_dags *p, unsigned a) {
    unsigned product = 1;
    for (unsigned i = 1; i < 2 * p->bits; i++) product = mul(p, product, a = mul(p, a, a));
    return product;
}

static unsigned stored(const uint8_t *sk, size_t index) {
    return sk[1 + 2 * index] + 256U * sk[2 + 2 * index];
}

static size_t step_count(const spec_dags *p) {
    size_t count = 0;
    while (p->s >> count > 1) count++;
    return count;
}

static unsigned u(const spec_dags *p, const uint8_t *sk, size_t i) {
    unsigned sum = stored(sk, 0);
    for (size_t bit = 0; bit < step_count(p); bit++) sum ^= i >> bit & 1 ? stored(sk, 1 + bit) : 0;
    return sum;
}

static unsigned v(const spec_dags *p, const uint8_t *sk, size_t j) {
    return stored(sk, 1 + step_count(p) + j / p->s) ^ u(p, sk, j % p->s) ^ u(p, sk, 0);
}

static unsigned z(const spec_dags *p, const uint8_t *sk, size_t j) {
    return stored(sk, 1 + step_count(p) + p->n / p->s + j / p->s);
}

int spec_dags_is_secret_key(const spec_dags *p, const uint8_t *sk) {
    uint8_t is_point[1 << 16] = {0}, is_z[1 << 16] = {1};
    for (size_t j = 0; j < p->n + p->s; j++)
        if (is_point[j < p->n ? v(p, sk, j) : u(p, sk, j - p->n)]++) return 0;
    for (size_t j = 0; j < p->n; j += p->s)
        if (is_z[z(p, sk, j)]++) return 0;
    return 1;
}

int spec_dags_is_codeword(const spec_dags *p, const uint8_t *sk, const uint8_t *word) {
    for (size_t i = 0; i < p->s; i++) {
        unsigned checks[16] = {0};
        for (size_t j = 0; j < p->n; j++) {
            const unsigned cauchy = inv(p, u(p, sk, i) ^ v(p, sk, j));
            unsigned term = mul(p, word[j], z(p, sk, j));
            for (size_t l = 0; l < p->t; l++) checks[l] ^= term = mul(p, term, cauchy);
        }
        for (size_t l = 0; l < p->t; l++)
            if (checks[l]) return 0;
    }
    return 1;
}

static unsigned key_symbol(const spec_dags *p, const uint8_t *pk, size_t index) {
    unsigned symbol = 0;
    for (size_t bit = index * p->bits; bit < (index + 1) * p->bits; bit++)
        symbol = 2 * symbol + (pk[bit / 8] >> (7 - bit % 8) & 1);
    return symbol;
}

void spec_dags_encode(const spec_dags *p, uint8_t *word, const uint8_t *pk) {
    const size_t checks = p->n - p->k;
    for (size_t j = 0; j < checks; j++) {
        unsigned sum = 0;
        for (size_t i = 0; i < p->k; i++)
            sum ^= symbol_mul(p, word[i], key_symbol(p, pk, i / p->s * checks + (j ^ i % p->s)));
        word[p->k + j] = (uint8_t)sum;
    }
}

static void hash(uint8_t *out, size_t size, const uint8_t *in) {
    char2_kangaroo_twelve(out, size, in, MESSAGE, (const uint8_t *)"DAGs", 4);
}

void spec_dags_encapsulate(const spec_dags *p, uint8_t *ct, uint8_t *ss, uint8_t *errors,
                           const uint8_t *pk, const uint8_t *seed) {
    uint8_t m[MESSAGE], r[MAX_N], bytes[MAX_N];
    for (size_t i = 0; i < MESSAGE; i++) m[i] = (uint8_t)low_half(p, seed[i]);
    hash(r, p->k, m);
    for (size_t i = 0; i < p->k; i++) r[i] = (uint8_t)low_half(p, r[i]);
    hash(bytes, p->n, r + p->k - MESSAGE);

    memset(errors, 0, p->n);
    for (size_t weight = 0, next_value = 0, j = 0; weight < p->s * p->t / 2; j++) {
        const size_t position = ((size_t)bytes[j] << 4 ^ bytes[j + 1]) % p->n;
        if (position == 0 || errors[position]) continue;
        while (!errors[position]) errors[position] = (uint8_t)low_half(p, bytes[next_value++]);
        weight++;
    }
    memcpy(ct, r, p->k - MESSAGE);
    memcpy(ct + p->k - MESSAGE, m, MESSAGE);
    spec_dags_encode(p, ct, pk);
    for (size_t j = 0; j < p->n; j++) ct[j] ^= errors[j];
    memcpy(ct + p->n, r, MESSAGE);
    hash(ss, 64, m);
}
