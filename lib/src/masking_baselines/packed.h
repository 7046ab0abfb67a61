/* Gadgets on masked words that pack eight elements of 4 bits or four of 8 bits. The number in a
 * name is that width. With one share, each is the plain operation and reads no randomness. */
#ifndef CHAR2_BASELINES_PACKED_H
#define CHAR2_BASELINES_PACKED_H

#include <stddef.h>
#include <stdint.h>

typedef uint32_t word;

enum { MAX_BITS = 8 };

/* A linear map of each element, and the slot that its result is added to. */
typedef struct {
    uint8_t slot, is_identity;
    word columns[MAX_BITS]; /* The image of each bit, repeated across the word. */
} term;

/* `operands` is one or two masked words, apart from `result`. `random` is d (d - 1) words. */
typedef void packed_gadget(word *result, const word *operands, const word *random, size_t shares);

/* The product of two operands, modulo x^4 + x + 1 or x^8 + x^4 + x^3 + x + 1. */
packed_gadget char2_packed_product4, char2_packed_product8;

/* Multiplies each bit of one operand by the next one up in its nibble, in a cycle. */
packed_gadget char2_packed_quadratic4;

/* Adds the terms of one masked value to `slots`, an array of masked words. */
typedef void packed_adder(word *slots, const word *value, const term *terms, size_t count,
                          size_t shares);

packed_adder char2_packed_add_terms4, char2_packed_add_terms8;

#endif
