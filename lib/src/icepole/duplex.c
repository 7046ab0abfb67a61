#include "duplex.h"

#include "../common/barrier.h"
#include "../common/cpu.h"

const parameters char2_icepole_parameters[PARALLEL_256A + 1] = {
    [CHAR2_ICEPOLE128] = {16, 16, NSEC_BYTES, 128, SHORT_ROUNDS, 1},
    [CHAR2_ICEPOLE128A] = {16, 12, 0, 128, SHORT_ROUNDS, 1},
    [CHAR2_ICEPOLE256A] = {32, 12, 0, 120, SHORT_ROUNDS, 1},
    [CHAR2_ICEPOLE128V2] = {16, 16, NSEC_BYTES, 128, FULL_ROUNDS, 1},
    [CHAR2_ICEPOLE128AV2] = {16, 12, 0, 128, FULL_ROUNDS, 1},
    [CHAR2_ICEPOLE256AV2] = {32, 12, 0, 120, FULL_ROUNDS, 1},
    [PARALLEL_128A] = {16, 12, 0, STREAMS * 128, FULL_ROUNDS, STREAMS},
    [PARALLEL_256A] = {32, 12, 0, STREAMS * 120, FULL_ROUNDS, STREAMS},
};

static const uint64_t initial_state[WORDS] = {
    0xFF97A42D7F8E6FD4, 0xEB5AA93F2317D635, 0x05E5635A21D9AE61, 0x940C7922AE3A2614,
    0x90FEE5A0A44647C4, 0xA9A6E6260D712103, 0x64BEFEF28CC970F2, 0x1841F924A2C509E4,
    0x8C5BDA0CD6192E76, 0x81A57C16DBCF555F, 0x613670957BC46611, 0x16F53526E70465C2,
    0xAD30A6F71B19059C, 0x43B831CD0347C826, 0xB87C5A554FD00ECB, 0x75F644E97F30A13B,
    0x30935AB7D08FFC64, 0x01F22F1A11A5569F, 0x8C3EE88A1CCF32C8, 0xEAF1FF7B5CECA249};

/* This library's formats mark a word that no key, nonce, block or padding reaches. A marker starts
 * with a letter and a version. */
enum { MARKER_WORD = 19, PARALLEL_MARKER = 0x0150, SEGMENT_MARKER = 0x0153 };

static void exchange_byte(uint64_t *state, size_t position, operation op, uint8_t *out,
                          const uint8_t *in, size_t at) {
    const unsigned shift = 8 * (position & 7);
    const uint8_t input = in[at], output = input ^ (uint8_t)(state[position >> 3] >> shift);
    state[position >> 3] ^= (uint64_t)(op == DECRYPT ? output : input) << shift;
    if (op != ABSORB) out[at] = output;
}

/* Passes the bytes from offset `at` to `end` through the open block, which has room for them. */
static void exchange(duplex *d, operation op, uint8_t *out, const uint8_t *in, size_t at,
                     size_t end) {
    uint64_t *const state = d->state;
    size_t used = d->used;
    for (; at < end && (used & 7); at++, used++) exchange_byte(state, used, op, out, in, at);
    for (; end - at >= 8; at += 8, used += 8) {
        const uint64_t input = load_le64(in + at), output = input ^ state[used >> 3];
        state[used >> 3] = op == DECRYPT ? input : output;
        if (op != ABSORB) store_le64(out + at, output);
    }
    for (; at < end; at++, used++) exchange_byte(state, used, op, out, in, at);
    d->used = used;
}

static void permute(duplex *d, unsigned rounds) {
    (d->variant->streams == 1 ? char2_icepole_permute : char2_icepole_permute_x4)(d->state, rounds);
    d->used = 0;
}

/* The first free byte of every stream is in one of the next `streams` words. */
static void close_block(duplex *d, uint64_t padding, unsigned rounds) {
    uint64_t *const next = d->state + (d->used >> 3);
    next[0] ^= padding << 8 * (d->used & 7);
    for (size_t i = 1; i < d->variant->streams; i++) next[i] ^= padding;
    permute(d, rounds);
}

/* Makes four marked copies of the first state, from the top down so that none is overwritten. */
static void split_into_streams(duplex *d) {
    for (size_t i = STREAMS * WORDS; i-- > 0;) d->state[i] = d->state[i >> 2];
    const uint64_t marker = PARALLEL_MARKER | (uint64_t)d->variant->key << 16 | STREAMS << 24;
    for (uint64_t j = 0; j < STREAMS; j++) d->state[STREAMS * MARKER_WORD + j] ^= marker | j << 32;
}

/* A bare XOR of the streams' tags would be linear: under a repeated nonce, three tags would give a
 * fourth. So the sum takes the place of stream 0's tag, and that state is permuted again. */
static void join_streams(duplex *d) {
    uint64_t *const s = d->state;
    s[0] ^= s[1] ^ s[2] ^ s[3];
    s[4] ^= s[5] ^ s[6] ^ s[7];
    for (size_t i = 1; i < WORDS; i++) s[i] = s[STREAMS * i];
    char2_icepole_permute(s, FULL_ROUNDS);
}

void char2_icepole_duplex_start(duplex *d, operation op, uint8_t *nsec_out, const uint8_t *nsec_in,
                                const uint8_t *nonce, const uint8_t *key) {
    const parameters *const variant = d->variant;
    memcpy(d->state, initial_state, sizeof initial_state);
    d->used = 0;
    exchange(d, ABSORB, NULL, key, 0, variant->key);
    exchange(d, ABSORB, NULL, nonce, 0, variant->nonce);
    if (variant->streams > 1) split_into_streams(d);
    permute(d, FULL_ROUNDS);
    if (variant->streams > 1) return;
    /* The paper's variants without a secret message number still absorb its empty block. */
    exchange(d, op, nsec_out, nsec_in, 0, variant->nsec);
    close_block(d, PAD_FRAME_0, SHORT_ROUNDS);
}

/* Returns NULL if this CPU has none. */
static block_loop *fast_block_loop(const duplex *d) {
    (void)d;
    return CHAR2_DISPATCH(
        AVX2, d->variant->streams == 1 ? char2_icepole_blocks_avx2 : char2_icepole_blocks_x4_avx2,
        NULL);
}

void char2_icepole_duplex_update(duplex *d, operation op, uint8_t *out, const uint8_t *in,
                                 size_t size) {
    const size_t rate = d->variant->rate;
    block_loop *const blocks = fast_block_loop(d);
    for (size_t at = 0, step; at < size; at += step) {
        const size_t left = size - at;
        if (d->used == rate) close_block(d, inner_padding(op), SHORT_ROUNDS);
        if (blocks && d->used == 0 && left > rate) {
            step = (left - 1) / rate * rate;
            blocks(d->state, rate, op, op == ABSORB ? NULL : out + at, in + at, step);
        } else {
            step = left < rate - d->used ? left : rate - d->used;
            exchange(d, op, out, in, at, at + step);
        }
    }
}

void char2_icepole_duplex_end_ad(duplex *d) {
    close_block(d, PAD_FRAME_1, SHORT_ROUNDS);
}

void char2_icepole_duplex_end_segment(duplex *d) {
    d->state[MARKER_WORD] ^= SEGMENT_MARKER;
    close_block(d, PAD_FRAME_0, FULL_ROUNDS);
}

void char2_icepole_duplex_end_message(duplex *d) {
    close_block(d, PAD_FRAME_0, d->variant->last_rounds);
    if (d->variant->streams > 1) join_streams(d);
}

void char2_icepole_duplex_write_tag(const duplex *d, uint8_t tag[TAG_BYTES]) {
    store_le64(tag, d->state[0]);
    store_le64(tag + 8, d->state[1]);
}

CHAR2_INLINE uint64_t mask_if_zero(uint64_t word) {
    CHAR2_BARRIER(word);
    return mask_from_bit(~word & (word - 1), 63);
}

uint64_t char2_icepole_duplex_check_tag(const duplex *d, const uint8_t tag[TAG_BYTES]) {
    return mask_if_zero((d->state[0] ^ load_le64(tag)) | (d->state[1] ^ load_le64(tag + 8)));
}
