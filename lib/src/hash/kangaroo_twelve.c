#include "kangaroo_twelve.h"

#include "char2/common.h"
#include "keccak.h"

enum { ROUNDS = 12, CHUNK = 8192, CHAINING_VALUE = 32 };
enum { SINGLE_SUFFIX = 0x07, LEAF_SUFFIX = 0x0b, FINAL_SUFFIX = 0x06 };

/* The first chunk goes into the trunk, and each later one into a leaf whose hash follows it. */
typedef struct {
    keccak_sponge trunk, leaf;
    size_t leaves, used;
} tree;

static void close_leaf(tree *t) {
    uint8_t value[CHAINING_VALUE];
    char2_keccak_finish(&t->leaf, LEAF_SUFFIX);
    char2_keccak_squeeze(&t->leaf, value, sizeof value);
    char2_keccak_absorb(&t->trunk, value, sizeof value);
    char2_wipe(value, sizeof value);
}

static void absorb(tree *t, const uint8_t *bytes, size_t size) {
    static const uint8_t after_first_chunk[8] = {3};
    while (size > 0) {
        if (t->used == CHUNK) {
            if (t->leaves++ == 0)
                char2_keccak_absorb(&t->trunk, after_first_chunk, sizeof after_first_chunk);
            else
                close_leaf(t);
            char2_keccak_init(&t->leaf, SHAKE128_RATE, ROUNDS);
            t->used = 0;
        }
        const size_t part = size < CHUNK - t->used ? size : CHUNK - t->used;
        char2_keccak_absorb(t->leaves ? &t->leaf : &t->trunk, bytes, part);
        t->used += part, bytes += part, size -= part;
    }
}

/* Big-endian without leading zeros, and then the count of those bytes. Returns the size. */
static size_t encode_length(uint8_t bytes[sizeof(size_t) + 1], size_t length) {
    size_t count = 0;
    while (count < sizeof length && length >> 8 * count) count++;
    for (size_t i = 0; i < count; i++) bytes[i] = (uint8_t)(length >> 8 * (count - 1 - i));
    bytes[count] = (uint8_t)count;
    return count + 1;
}

void char2_kangaroo_twelve(uint8_t *out, size_t out_size, const uint8_t *message,
                           size_t message_size, const uint8_t *custom, size_t custom_size) {
    static const uint8_t after_leaves[] = {0xff, 0xff};
    uint8_t length[sizeof(size_t) + 1];
    tree t = {.leaves = 0};
    char2_keccak_init(&t.trunk, SHAKE128_RATE, ROUNDS);
    absorb(&t, message, message_size);
    absorb(&t, custom, custom_size);
    absorb(&t, length, encode_length(length, custom_size));
    if (t.leaves) {
        close_leaf(&t);
        char2_keccak_absorb(&t.trunk, length, encode_length(length, t.leaves));
        char2_keccak_absorb(&t.trunk, after_leaves, sizeof after_leaves);
    }
    char2_keccak_finish(&t.trunk, t.leaves ? FINAL_SUFFIX : SINGLE_SUFFIX);
    char2_keccak_squeeze(&t.trunk, out, out_size);
    char2_wipe(&t, sizeof t);
}
