/* Lists the variables that are 1 at a point, for the evaluations that skip the others. */
#ifndef CHAR2_MQ_ONES_H
#define CHAR2_MQ_ONES_H

#include "shape.h"

/* Fills `ones` in ascending order, and returns their count. It needs room for n, rounded up to a
 * multiple of 4. A table does it, as a branch on each bit would be mispredicted half of the time.
 */
static size_t list_ones_var(uint16_t *ones, const uint8_t *point, size_t n) {
    typedef struct {
        uint16_t count, positions[4];
    } nibble_bits;
    static const nibble_bits table[16] = {
        {0, {0}},    {1, {0}},       {1, {1}},       {2, {0, 1}},       {1, {2}},    {2, {0, 2}},
        {2, {1, 2}}, {3, {0, 1, 2}}, {1, {3}},       {2, {0, 3}},       {2, {1, 3}}, {3, {0, 1, 3}},
        {2, {2, 3}}, {3, {0, 2, 3}}, {3, {1, 2, 3}}, {4, {0, 1, 2, 3}},
    };
    size_t count = 0;
    for (size_t i = 0; i < n; i += 4) {
        unsigned nibble = point[i / 8] >> i % 8 & ((1U << smaller(n - i, 4)) - 1);
        const nibble_bits bits = table[nibble]; /* LEAK: address */
        for (size_t k = 0; k < 4; k++) ones[count + k] = (uint16_t)(i + bits.positions[k]);
        count += bits.count;
    }
    return count;
}

#endif
