#include "icepole.h"

const spec_icepole_variant spec_icepole128 = {16, 16, 16, 128, 6};
const spec_icepole_variant spec_icepole128a = {16, 12, 0, 128, 6};
const spec_icepole_variant spec_icepole256a = {32, 12, 0, 120, 6};
const spec_icepole_variant spec_icepole128v2 = {16, 16, 16, 128, 12};
const spec_icepole_variant spec_icepole128av2 = {16, 12, 0, 128, 12};
const spec_icepole_variant spec_icepole256av2 = {32, 12, 0, 120, 12};

/* Row x is an element of GF(2)[t] / (t^5 + t^2 + 1) in each of the 64 slices, and S[x][y] holds
 * its coefficient of t^y. */
static void mu(uint64_t s[4][5]) {
    static const unsigned matrix[4][4] = {
        {2, 1, 1, 1}, {1, 1, 18, 2}, {1, 2, 1, 18}, {1, 18, 2, 1}};
    uint64_t sum[4][9] = {{0}};
    for (int x = 0; x < 4; x++)
        for (int column = 0; column < 4; column++)
            for (int degree = 0; degree < 5; degree++)
                if (matrix[x][column] >> degree & 1)
                    for (int y = 0; y < 5; y++) sum[x][y + degree] ^= s[column][y];
    for (int x = 0; x < 4; x++) {
        for (int y = 8; y >= 5; y--) {
            sum[x][y - 3] ^= sum[x][y];
            sum[x][y - 5] ^= sum[x][y];
        }
        for (int y = 0; y < 5; y++) s[x][y] = sum[x][y];
    }
}

static void rho(uint64_t s[4][5]) {
    static const unsigned offsets[4][5] = {
        {0, 36, 3, 41, 18}, {1, 44, 10, 45, 2}, {62, 6, 43, 15, 61}, {28, 55, 25, 21, 56}};
    for (int x = 0; x < 4; x++)
        for (int y = 0; y < 5; y++)
            s[x][y] = s[x][y] << offsets[x][y] | s[x][y] >> (64 - offsets[x][y]) % 64;
}

static void pi(uint64_t to[4][5], uint64_t from[4][5]) {
    for (int x = 0; x < 4; x++)
        for (int y = 0; y < 5; y++) to[(x + y) % 4][((x + y) % 4 + y + 1) % 5] = from[x][y];
}

static void psi(uint64_t z[5], const uint64_t m[5]) {
    uint64_t all_ones = m[0] & m[1] & m[2] & m[3] & m[4];
    uint64_t all_zeros = ~m[0] & ~m[1] & ~m[2] & ~m[3] & ~m[4];
    for (int k = 0; k < 5; k++)
        z[k] = m[k] ^ (~m[(k + 1) % 5] & m[(k + 2) % 5]) ^ all_ones ^ all_zeros;
}

/* Gives the constants of the paper's appendix A. The 64-bit LFSR of its section 2.5 does not. */
static uint64_t next_constant(uint64_t c) {
    return c >> 1 | ((c ^ c >> 1 ^ c >> 3 ^ c >> 4) & 1) << 31;
}

void spec_icepole_permute(uint64_t state[20], unsigned rounds) {
    uint64_t s[4][5], moved[4][5], constant = 0x0123456789ABCDEF;
    for (int i = 0; i < 20; i++) s[i % 4][i / 4] = state[i];
    for (unsigned round = 0; round < rounds; round++) {
        mu(s);
        rho(s);
        pi(moved, s);
        for (int x = 0; x < 4; x++) psi(s[x], moved[x]);
        constant = next_constant(constant);
        s[0][0] ^= constant;
    }
    for (int i = 0; i < 20; i++) state[i] = s[i % 4][i / 4];
}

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

/* Who takes which bytes: 8-byte words are dealt to `count` streams in turn. */
typedef struct {
    size_t index, count;
} stream;

static const stream only_stream = {0, 1};

/* Absorbs and pads one stream's blocks of `in`, and encrypts them if there is an `out`. The last
 * block has the frame bit `last_frame`, and the caller permutes after it. */
static void absorb(uint64_t state[20], size_t block, stream s, uint8_t *out, const uint8_t *in,
                   size_t size, unsigned last_frame) {
    for (size_t start = 0;; start += s.count * block) {
        size_t end = start + s.count * block, length = 0;
        for (size_t i = start; i < end && i < size; i++) {
            if (i / 8 % s.count != s.index) continue;
            xor_byte(state, length, in[i]);
            if (out) out[i] = get_byte(state, length);
            length++;
        }
        int is_last = end >= size;
        xor_byte(state, length, (uint8_t)(2 | (is_last ? last_frame : !last_frame)));
        if (is_last) return;
        spec_icepole_permute(state, 6);
    }
}

static void absorb_segment(uint64_t state[20], size_t block, stream s, uint8_t *out,
                           const spec_icepole_segment *segment) {
    absorb(state, block, s, NULL, segment->ad, segment->ad_size, 1);
    spec_icepole_permute(state, 6);
    absorb(state, block, s, out, segment->message, segment->message_size, 0);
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
    absorb(state, variant->block, only_stream, out, nsec, variant->nsec, 0);
    spec_icepole_permute(state, 6);
    out += variant->nsec;
    for (size_t i = 0; i < count; i++) {
        int is_last = i + 1 == count;
        absorb_segment(state, variant->block, only_stream, out, &segments[i]);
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
        spec_icepole_permute(states[j], 12);
        absorb_segment(states[j], variant->block, (stream){j, 4}, out, input);
        spec_icepole_permute(states[j], 12);
    }
    for (int j = 1; j < 4; j++)
        for (size_t i = 0; i < 16; i++) xor_byte(states[0], i, get_byte(states[j], i));
    spec_icepole_permute(states[0], 12);
    write_tag(out + input->message_size, states[0]);
}
