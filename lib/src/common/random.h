/* Randomness from the operating system. */
#ifndef CHAR2_RANDOM_H
#define CHAR2_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Fills the bytes and returns 0. Returns -1, and leaves zeros, if the system refuses or has no
 * source that we know; the _derand functions serve there. */
int char2_random_bytes(uint8_t *bytes, size_t size);

#endif
