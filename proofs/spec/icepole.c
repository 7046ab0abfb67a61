#include "icepole.h"

const spec_icepole_variant spec_icepole128 = {16, 16, 16, 128, 6};
const spec_icepole_variant spec_icepole128a = {16, 12, 0, 128, 6};
const spec_icepole_variant spec_icepole256a = {32, 12, 0, 120, 6};
const spec_icepole_variant spec_icepole128v2 = {16, 16, 16, 128, 12};
const spec_icepole_variant spec_icepole128av2 = {16, 12, 0, 128, 12};
const spec_icepole_variant spec_icepole256av2 = {32, 12, 0, 120, 12};

static uint8_t get_byte(const uint64_t state[20], size_t at) {
    return (uint8_t)(state[at / 8] >> 8 * (at % 8));
}

static void xor_byte(uint64_t state[20], size_t at, uint8_t byte) {
    state[at / 8] ^= (uint64_t)byte << 8 * (at % 8);
}

static void xor_bytes(uint64_t state[20], size_t at, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) xor_byte(state, at + i, bytes[i]);
}

static void load_key(const spec_icepole_variant *variant, uint64_t state[20], const uint8_t *nonce,
                     const uint8_t *key) {
    static const uint64_t initial[4][5] = {
        {0xFF97A42D7F8E6FD4, 0x90FEE5A0A44647C4, 0x8C5BDA0CD6192E76, 0xAD30A6F71B19059C,
         0x30935AB7D08FFC64},
        {0xEB5AA93F2317D635, 0xA9A6E6260D712103, 0x81A57C16DBCF555F, 0x43B831CD0347C826,
         0x01F22F1A11A5569F},
        {0x05E5635A21D9AE61, 0x64BEFEF28CC970F2, 0x613670957BC46611, 0xB87C5A554FD00ECB,
         0x8C3EE88A1CCF32C8},
        {0x940C7922AE3A2614, 0x1841F924A2C509E4, 0x16F53526E70465C2, 0x75F644E97F30A13B,
         0xEAF1FF7B5CECA249}};
    for (int i = 0; i < 20; i++) state[i] = initial[i % 4][i / 4];
    xor_bytes(state, 0, key, variant->key);
    xor_bytes(state, variant->key, nonce, variant->nonce);
}

static void permute_all(uint64_t states[][20], size_t streams, unsigned rounds) {
    if (streams == 1)
        spec_icepole_permute(states[0], rounds);
    else
        spec_icepole_permute_four(states, rounds);
}

/* Absorbs and pads the blocks of `in`, and encrypts them if there is an `out`. Its 8-byte words are
 * dealt to one or four streams in turn. The last block has the frame bit `last_frame`, and the
 * caller permutes after it. */
static void absorb(uint64_t states[][20], size_t streams, size_t block, uint8_t *out,
                   const uint8_t *in, size_t size, unsigned last_frame) {
    for (size_t start = 0;; start += streams * block) {
        size_t end = start + streams * block, lengths[4] = {0};
        for (size_t i = start; i < end && i < size; i++) {
            size_t j = i / 8 % streams;
            xor_byte(states[j], lengths[j], in[i]);
            if (out) out[i] = get_byte(states[j], lengths[j]);
            lengths[j]++;
        }
        int is_last = end >= size;
        for (size_t j = 0; j < streams; j++)
            xor_byte(states[j], lengths[j], (uint8_t)(2 | (is_last ? last_frame : !last_frame)));
        if (is_last) return;
        permute_all(states, streams, 6);
    }
}

static void absorb_segment(uint64_t states[][20], size_t streams, size_t block, uint8_t *out,
                           const spec_icepole_segment *segment) {
    absorb(states, streams, block, NULL, segment->ad, segment->ad_size, 1);
    permute_all(states, streams, 6);
    absorb(states, streams, block, out, segment->message, segment->message_size, 0);
}

static void write_tag(uint8_t *out, const uint64_t state[20]) {
    for (size_t i = 0; i < 16; i++) out[i] = get_byte(state, i);
}

void spec_icepole_encrypt(const spec_icepole_variant *variant, uint8_t *out,
                          const spec_icepole_segment *segments, size_t count, const uint8_t *nsec,
                          const uint8_t *nonce, const uint8_t *key) {
    uint64_t state[20];
    load_key(variant, state, nonce, key);
    spec_icepole_permute(state, 12);
    absorb(&state, 1, variant->block, out, nsec, variant->nsec, 0);
    spec_icepole_permute(state, 6);
    out += variant->nsec;
    for (size_t i = 0; i < count; i++) {
        int is_last = i + 1 == count;
        absorb_segment(&state, 1, variant->block, out, &segments[i]);
        if (!is_last) xor_bytes(state, 152, (const uint8_t[]){'S', 1}, 2);
        spec_icepole_permute(state, is_last ? variant->last_rounds : 12);
        write_tag(out + segments[i].message_size, state);
        out += segments[i].message_size + 16;
    }
}

void spec_icepole_encrypt_parallel(const spec_icepole_variant *variant, uint8_t *out,
                                   const spec_icepole_segment *input, const uint8_t *nonce,
                                   const uint8_t *key) {
    uint64_t states[4][20];
    for (uint8_t j = 0; j < 4; j++) {
        load_key(variant, states[j], nonce, key);
        xor_bytes(states[j], 152, (const uint8_t[]){'P', 1, (uint8_t)variant->key, 4, j}, 5);
    }
    spec_icepole_permute_four(states, 12);
    absorb_segment(states, 4, variant->block, out, input);
    spec_icepole_permute_four(states, 12);
    for (int j = 1; j < 4; j++)
        for (size_t i = 0; i < 16; i++) xor_byte(states[0], i, get_byte(states[j], i));
    spec_icepole_permute(states[0], 12);
    write_tag(out + input->message_size, states[0]);
}

bool spec_is_zero(uint64_t word) {
    return word == 0;
}
