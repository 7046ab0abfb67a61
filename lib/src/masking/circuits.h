/* S-boxes as programs over slots, each of which holds a masked word.
 *
 * One small loop runs them all, at any width and number of shares. Straight-line code would be some
 * thousand operations for each 8-bit box and width. */
#ifndef CHAR2_MASKING_CIRCUITS_H
#define CHAR2_MASKING_CIRCUITS_H

#include "generated/sizes.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t result, left, right;
} gate;

/* A run of XORs, and then up to two ANDs that do not depend on each other. */
typedef struct {
    uint16_t xors, ands;
} stage;

/* The inputs start in the first slots. The next is the constant of all ones, for complements. */
typedef struct {
    size_t bits, slots, stage_count;
    const stage *stages;
    const gate *gates;
    const uint8_t *outputs;
} circuit;

extern const circuit char2_circuit_present, char2_circuit_icepole, char2_circuit_aes,
    char2_circuit_khazad, char2_circuits_serpent[8];

#endif
