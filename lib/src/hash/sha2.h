/* SHA-2 of FIPS 180-4, for the library's own use. Secret: all bytes. Public: lengths. */
#ifndef CHAR2_SHA2_H
#define CHAR2_SHA2_H

#include <stddef.h>
#include <stdint.h>

/* SHA-256, SHA-384 or SHA-512, for a digest of 32, 48 or 64 bytes. It may overlap the message. */
void char2_sha2(uint8_t *digest, size_t digest_size, const uint8_t *message, size_t size);

#endif
