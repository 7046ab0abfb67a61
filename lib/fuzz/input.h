/* Turns a fuzzer's input into choices and bytes. Past its end they come from a generator that it
 * seeds, so that even the first short inputs make whole, varied cases. */
#ifndef CHAR2_FUZZ_INPUT_H
#define CHAR2_FUZZ_INPUT_H

#include "../tests/conditions.h"

/* The generator, which also serves for bytes that the fuzzer need not steer. */
extern test_rng case_rng;

void draw_bytes(void *bytes, size_t size);

/* A number below `bound`, which is not 0. */
size_t draw_below(size_t bound);

/* What to add to a byte: as often one bit as anything but zero. */
uint8_t draw_difference(void);

/* Changes one of the bytes, if there are any. */
void damage(uint8_t *bytes, size_t size);

/* Each fuzzer defines this. */
void try_case(void);

#endif
