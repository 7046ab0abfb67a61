/* The library and the specification code against the designers' vectors and our own formats'. */
#include "icepole_support.h"

static const cipher *find_cipher(const char *name) {
    const cipher *c = ciphers;
    while (strcmp(c->name, name) != 0) CHECK(++c < ciphers + COUNT_OF(ciphers), "no %s", name);
    return c;
}

static size_t decode(uint8_t *bytes, const char *hex) {
    from_hex(bytes, strlen(hex) / 2, hex);
    return strlen(hex) / 2;
}

static void test_designers_ciphers(void) {
    static const struct {
        const char *variant, *key, *nonce, *nsec, *ad, *message, *sealed;
    } vectors[] = {
#define CIPHER(...) {__VA_ARGS__},
#define PERMUTATION(...)
#include "icepole_vectors.inc"
#undef CIPHER
#undef PERMUTATION
    };
    size_t departures = 0;
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        const int has_long_blocks = strcmp(vectors[i].variant, "icepole256av1") == 0;
        example e = {.cipher = find_cipher(has_long_blocks ? "icepole256a" : vectors[i].variant)};
        uint8_t expected[MAX_SEALED];
        decode(e.key, vectors[i].key);
        decode(e.nonce, vectors[i].nonce);
        decode(e.nsec, vectors[i].nsec);
        e.ad_size = decode(e.ad, vectors[i].ad);
        e.size = decode(e.message, vectors[i].message);
        seal_by_spec(&e);
        CHECK(decode(expected, vectors[i].sealed) == e.sealed_size, WHICH(&e));
        /* The designers' 256a v1 leaves the paper just when an input needs a second block. */
        const int departs = has_long_blocks && (e.ad_size > 120 || e.size > 120);
        CHECK(same(e.sealed, expected, e.sealed_size) == !departs, WHICH(&e));
        departures += departs;
        check_one_shot(&e);
    }
    CHECK(COUNT_OF(vectors) == 196 && departures == 16, "%zu departures", departures);
}

static void decode_state(uint64_t state[20], const char *hex) {
    uint8_t bytes[160];
    from_hex(bytes, sizeof bytes, hex);
    memset(state, 0, sizeof bytes);
    for (size_t i = 0; i < sizeof bytes; i++) state[i / 8] |= (uint64_t)bytes[i] << 8 * (i % 8);
}

typedef struct {
    const char *name;
    int (*permute)(uint64_t *state, unsigned rounds);
    unsigned needs;
    size_t states;
} permutation;

#define NAMED(name) #name, char2_icepole_##name

static const permutation permutations[] = {
    {NAMED(permute), 0, 1},
    {NAMED(permute_scalar), 0, 1},
    {NAMED(permute_table_var), 0, 1},
    {NAMED(permute_x4), 0, 4},
#if CHAR2_X86_64
    {NAMED(permute_avx2), CHAR2_CPU_AVX2, 1},
    {NAMED(permute_x4_avx2), CHAR2_CPU_AVX2, 4},
#endif
};

/* The other states of an x4 variant are random. The array is aligned only as its type demands. */
static void check_permutation(const permutation *p, test_rng *rng, const uint64_t input[20],
                              unsigned rounds) {
    _Alignas(32) uint64_t memory[81];
    uint64_t *states = memory + 1, expected[4][20];
    random_bytes(rng, expected, sizeof expected);
    memcpy(expected[random_u32(rng) % p->states], input, sizeof *expected);
    for (size_t i = 0; i < 20 * p->states; i++) states[i] = expected[i % p->states][i / p->states];
    CHECK(p->permute(states, 13) == CHAR2_ICEPOLE_MISUSE, "%s", p->name);
    CHECK(p->permute(states, rounds) == 0, "%s", p->name);
    for (size_t j = 0; j < p->states; j++) spec_icepole_permute(expected[j], rounds);
    for (size_t i = 0; i < 20 * p->states; i++)
        CHECK(states[i] == expected[i % p->states][i / p->states], "%s, %u rounds", p->name,
              rounds);
}

static void test_permutations(void) {
    static const struct {
        unsigned rounds;
        const char *input, *output;
    } vectors[] = {
#define CIPHER(...)
#define PERMUTATION(...) {__VA_ARGS__},
#include "icepole_vectors.inc"
    };
    test_rng rng = {1};
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        uint64_t state[20], expected[20];
        decode_state(state, vectors[i].input);
        decode_state(expected, vectors[i].output);
        for (const permutation *p = permutations; p < permutations + COUNT_OF(permutations); p++)
            for (unsigned rounds = 0; rounds <= 12 && can_run(p->needs, p->name); rounds++)
                check_permutation(p, &rng, state, rounds);
        spec_icepole_permute(state, vectors[i].rounds);
        CHECK(same(state, expected, sizeof state), "vector %zu", i);
    }
}

/* Byte i of every input is i modulo 256. */
static void counting_example(example *e, const char *name, size_t ad_size, size_t size) {
    *e = (example){.cipher = find_cipher(name), .ad_size = ad_size, .size = size};
    for (size_t i = 0; i < MAX_INPUT; i++) e->ad[i] = e->message[i] = (uint8_t)i;
    memcpy(e->key, e->ad, sizeof e->key);
    memcpy(e->nonce, e->ad, sizeof e->nonce);
    memcpy(e->nsec, e->ad, sizeof e->nsec);
}

static void check_tag(const example *e, const uint8_t *tag, const char *hex) {
    uint8_t expected[TAG];
    from_hex(expected, TAG, hex);
    CHECK(same(tag, expected, TAG), WHICH(e));
}

/* Users store these formats, so the tags below must never change. docs/library/icepole.md lists
 * them, and tests/char2/test_icepole_formats.py derives them from its text. */
static void test_own_formats(void) {
    static const struct {
        const char *name;
        size_t ad_size, size;
        const char *tag;
    } parallel[] = {
        {"icepole128a_parallel", 0, 0, "7db667017b31bf276d3a6c6968fbe6b0"},
        {"icepole128a_parallel", 13, 1001, "6810408b4c4a9e89539d50fb9a993691"},
        {"icepole128a_parallel", 523, 1024, "d88476158730c04c3a80867e4c6f53bb"},
        {"icepole256a_parallel", 0, 0, "cf6974bcec280db79754b5ad75f048ed"},
        {"icepole256a_parallel", 13, 1001, "f70ca4636c5f761235d15e460dbfcd12"},
        {"icepole256a_parallel", 523, 1024, "59116ae6decaf66b59bc67f1d8b1820a"},
    };
    static const char *const segment_tags[] = {"b07af061ee5f8cd062aca3cc470a85f2",
                                               "3cf160b9b8ca56d36ee47431b4754677",
                                               "4b3e51b80d839eb3c359e3d6427c1010"};
    example e;
    for (size_t i = 0; i < COUNT_OF(parallel); i++) {
        counting_example(&e, parallel[i].name, parallel[i].ad_size, parallel[i].size);
        seal_by_spec(&e);
        check_tag(&e, e.sealed + e.size, parallel[i].tag);
        check_one_shot(&e);
    }
    char2_icepole context;
    uint8_t tag[TAG];
    counting_example(&e, "icepole128a", 13, 200);
    CHECK(char2_icepole_encrypt_init(&context, e.cipher->id, NULL, NULL, e.nonce, e.key) == 0,
          "init");
    for (size_t i = 0; i < 3; i++) {
        CHECK(char2_icepole_ad(&context, e.ad, e.ad_size) == 0 &&
                  char2_icepole_encrypt_update(&context, e.sealed, e.message, e.size) == 0 &&
                  (i < 2 ? char2_icepole_encrypt_segment : char2_icepole_encrypt_final)(&context,
                                                                                        tag) == 0,
              "segment %zu", i);
        check_tag(&e, tag, segment_tags[i]);
    }
}

int main(void) {
    test_permutations();
    test_designers_ciphers();
    test_own_formats();
    return 0;
}
