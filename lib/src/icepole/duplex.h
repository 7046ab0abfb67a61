/* The steps of the mode, which the one-shot and the incremental interface share.
 *
 * Four streams are kept word by word in turn, just as the parallel format deals out the message.
 * So they take bytes like one state with four times the rate, and differ only in their padding. */
#ifndef CHAR2_ICEPOLE_DUPLEX_H
#define CHAR2_ICEPOLE_DUPLEX_H

#include "blocks.h"

enum { TAG_BYTES = CHAR2_ICEPOLE_TAG_BYTES, NSEC_BYTES = CHAR2_ICEPOLE128_NSEC_BYTES };

/* Sizes are in bytes. `rate` is the sum over the streams. */
typedef struct {
    uint16_t key, nonce, nsec, rate, last_rounds, streams;
} parameters;

/* These continue char2_icepole_variant. */
enum { PARALLEL_128A = CHAR2_ICEPOLE256AV2 + 1, PARALLEL_256A };

/* Entry 0 is unused. */
extern const parameters char2_icepole_parameters[PARALLEL_256A + 1];

typedef struct {
    const parameters *variant;
    uint64_t *state; /* WORDS for each stream. */
    size_t used;     /* Bytes in the open block. A full one stays open: it may prove the last. */
} duplex;

/* Loads the key and nonce, and encrypts or decrypts the secret message number if there is one. */
void char2_icepole_duplex_start(duplex *d, operation op, uint8_t *nsec_out, const uint8_t *nsec_in,
                                const uint8_t *nonce, const uint8_t *key);

/* Takes more associated data or more of the message. `out` may be `in`, or before it. */
void char2_icepole_duplex_update(duplex *d, operation op, uint8_t *out, const uint8_t *in,
                                 size_t size);

void char2_icepole_duplex_end_ad(duplex *d);

/* After either of these, the first two words of the state are the tag. */
void char2_icepole_duplex_end_segment(duplex *d);
void char2_icepole_duplex_end_message(duplex *d);

void char2_icepole_duplex_write_tag(const duplex *d, uint8_t tag[TAG_BYTES]);

/* Returns all ones if the tag is right, else zero. */
uint64_t char2_icepole_duplex_check_tag(const duplex *d, const uint8_t tag[TAG_BYTES]);

/* The stack to wipe after the functions above, which may spill a whole state. It is deeper than
 * their optimised frames under gcc and Clang; C can promise no more. */
enum { DUPLEX_STACK_BYTES = 2560 };

/* Turns that mask into 0 or CHAR2_ICEPOLE_REJECTED. */
static inline int verdict(uint64_t valid) {
    _Static_assert(CHAR2_ICEPOLE_REJECTED == -1, "the arithmetic below gives -1");
    return (int)(valid & 1) - 1;
}

static inline int is_buffer(const void *bytes, unsigned long long size) {
    return size == 0 || (bytes && size <= PTRDIFF_MAX);
}

#endif
