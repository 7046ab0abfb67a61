/* One-shot calls: every length against the specification, forgeries and bad arguments. */
#include "icepole_support.h"

#include <limits.h>

static test_rng rng = {2};
static size_t stride; /* Between the lengths, and the bits, that are tried. */

static void test_every_length(const cipher *c) {
    const size_t longest = 3 * c->streams * c->spec->block + 1;
    example e;
    for (size_t size = 0; size <= longest; size += stride) {
        random_example(&e, &rng, c, longest - size, size);
        check_one_shot(&e);
    }
}

static void flip_each_bit(example *e, uint8_t *bytes, size_t size) {
    for (size_t bit = 0; bit < 8 * size; bit += stride) {
        bytes[bit / 8] ^= 1 << bit % 8;
        check_rejected(e, e->sealed_size);
        bytes[bit / 8] ^= 1 << bit % 8;
    }
}

static void test_forgeries(const cipher *c, size_t ad_size, size_t size) {
    example e;
    random_example(&e, &rng, c, ad_size, size);
    flip_each_bit(&e, e.sealed, e.sealed_size);
    flip_each_bit(&e, e.ad, e.ad_size);
    flip_each_bit(&e, e.nonce, c->spec->nonce);
    flip_each_bit(&e, e.key, c->spec->key);
    for (size_t cut = 0; cut < e.sealed_size; cut += stride) check_rejected(&e, cut);
    check_rejected(&e, e.sealed_size + 1);
    check_one_shot(&e);
    e.ad_size++;
    check_rejected(&e, e.sealed_size);
}

static void test_bad_arguments(const cipher *c) {
    uint8_t b[64] = {0}, out[64];
    unsigned long long n;
    const int results[] = {
        c->encrypt(NULL, &n, b, 1, b, 1, b, b, b),
        c->encrypt(out, NULL, b, 1, b, 1, b, b, b),
        c->encrypt(out, &n, NULL, 1, b, 1, b, b, b),
        c->encrypt(out, &n, b, ULLONG_MAX, b, 1, b, b, b),
        c->encrypt(out, &n, b, 1, NULL, 1, b, b, b),
        c->encrypt(out, &n, b, 1, b, 1, b, NULL, b),
        c->encrypt(out, &n, b, 1, b, 1, b, b, NULL),
        c->decrypt(NULL, &n, out, b, 33, b, 1, b, b),
        c->decrypt(out, NULL, out, b, 33, b, 1, b, b),
        c->decrypt(out, &n, out, NULL, 33, b, 1, b, b),
        c->decrypt(out, &n, out, b, ULLONG_MAX, b, 1, b, b),
        c->decrypt(out, &n, out, b, 33, NULL, 1, b, b),
        c->decrypt(out, &n, out, b, 33, b, 1, NULL, b),
        c->decrypt(out, &n, out, b, 33, b, 1, b, NULL),
    };
    for (size_t i = 0; i < COUNT_OF(results); i++)
        CHECK(results[i] == CHAR2_ICEPOLE_MISUSE, "%s, call %zu", c->name, i);
    if (c->spec->nsec)
        CHECK(c->encrypt(out, &n, b, 1, b, 1, NULL, b, b) == CHAR2_ICEPOLE_MISUSE &&
                  c->decrypt(out, &n, NULL, b, 33, b, 1, b, b) == CHAR2_ICEPOLE_MISUSE,
              "%s", c->name);
}

/* Under one nonce, changes in streams 1 and 2 would cancel in a bare XOR of the streams' tags. */
static void test_parallel_tags_are_not_linear(const cipher *c) {
    example e;
    uint8_t sum[TAG] = {0};
    unsigned long long size;
    random_example(&e, &rng, c, 0, 32);
    for (uint8_t choice = 0; choice < 4; choice++) {
        e.message[8] = choice & 1;
        e.message[16] = choice & 2;
        CHECK(c->encrypt(e.sealed, &size, e.message, 32, NULL, 0, NULL, e.nonce, e.key) == 0,
              WHICH(&e));
        for (size_t i = 0; i < TAG; i++) sum[i] ^= e.sealed[32 + i];
    }
    CHECK(!is_zero(sum, TAG), WHICH(&e));
}

int main(void) {
    stride = effort() == BRIEF ? 13 : 1;
    for (const cipher *c = ciphers; c < ciphers + COUNT_OF(ciphers); c++) {
        const size_t rate = c->streams * c->spec->block;
        test_every_length(c);
        test_forgeries(c, 0, 0);
        test_forgeries(c, rate + 3, rate + 43);
        test_bad_arguments(c);
        if (c->streams > 1) test_parallel_tags_are_not_linear(c);
    }
    return 0;
}
