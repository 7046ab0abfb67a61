/* Gates that simulation cannot tell apart, up to negation. */
#ifndef CLASSES_H
#define CLASSES_H

#include "claim.h"

enum { LEFT_SIDE = 1, RIGHT_SIDE = 2, BOTH_SIDES = LEFT_SIDE | RIGHT_SIDE };

/* A gate's place in its class. Gates that seem constant are in the class of gate 0. */
typedef struct {
    uint32_t first_gate;
    /* Lists the gates that could not be merged: from the first gate, and then newest first. */
    uint32_t rival;
    /* The sides of the claim that use the gate, or in a first gate, any gate of the class. */
    uint8_t sides;
} class;

/* One entry for each gate of the claim. The caller releases the array. */
class *classify(claim *c, const uint64_t *signature);

#endif
