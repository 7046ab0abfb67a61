/* The Keccak sponge of FIPS 202, with SHA-3 and SHAKE. For the library's own use.
 * Secret: all bytes. Public: lengths, the rate and the number of rounds. */
#ifndef CHAR2_KECCAK_H
#define CHAR2_KECCAK_H

#include <stddef.h>
#include <stdint.h>

enum { KECCAK_LANES = 25, KECCAK_ROUNDS = 24, SHAKE128_RATE = 168, SHAKE256_RATE = 136 };

/* The bits that follow the message, with the first bit of the padding above them. */
enum { SHA3_SUFFIX = 0x06, SHAKE_SUFFIX = 0x1f };

/* The owner wipes it. */
typedef struct {
    uint64_t lanes[KECCAK_LANES];
    size_t rate, used;
    unsigned rounds;
} keccak_sponge;

/* The order is init, absorb any number of times, finish, then squeeze any number of times. The
 * rate is in bytes, a multiple of 8 below 200. */
void char2_keccak_init(keccak_sponge *sponge, size_t rate, unsigned rounds);
void char2_keccak_absorb(keccak_sponge *sponge, const uint8_t *bytes, size_t size);
void char2_keccak_finish(keccak_sponge *sponge, uint8_t suffix);
void char2_keccak_squeeze(keccak_sponge *sponge, uint8_t *bytes, size_t size);

/* Leaves SHAKE of the message ready to squeeze. The rate is SHAKE128_RATE or SHAKE256_RATE. */
void char2_shake_start(keccak_sponge *sponge, size_t rate, const uint8_t *message, size_t size);

/* SHA3-256, SHA3-384 or SHA3-512, for a digest of 32, 48 or 64 bytes. It may overlap the message.
 */
void char2_sha3(uint8_t *digest, size_t digest_size, const uint8_t *message, size_t size);

#endif
