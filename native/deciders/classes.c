#include "classes.h"

enum { LOPSIDED = 16 };

static void find_first_gates(claim *c, class *classes, const uint64_t *signature) {
    uint32_t *slots = NULL;
    size_t slot_count = 2;
    while (slot_count < 2 * (size_t)c->circuit.size) slot_count *= 2;
    RESERVE(&c->memory, slots, slot_count);
    for (uint32_t n = 1; n < c->circuit.size; n++) {
        uint64_t hash = signature[n] >> 1;
        if (!hash) continue;
        size_t at = hash & (slot_count - 1);
        while (slots[at] && signature[slots[at]] >> 1 != hash) at = (at + 1) & (slot_count - 1);
        if (!slots[at]) slots[at] = n;
        classes[n].first_gate = slots[at];
    }
    memory_release(&c->memory, slots);
}

/* Hands each gate's sides down to its operands, and returns the size of the smaller side. */
static uint32_t spread_sides(const circuit *whole, class *classes) {
    uint32_t left = 0, right = 0;
    for (uint32_t n = whole->size; n-- > 0;) {
        gate g = whole->gates[n];
        if (!has_operands(g)) continue;
        classes[gate_of(g.a)].sides |= classes[n].sides;
        classes[gate_of(g.b)].sides |= classes[n].sides;
        left += (classes[n].sides & LEFT_SIDE) != 0;
        right += (classes[n].sides & RIGHT_SIDE) != 0;
    }
    return left < right ? left : right;
}

/* When decryption is claimed to undo encryption, both computations are on one side. They are then
 * told apart by which of two alike gates comes first. */
static void split_by_order(const circuit *whole, class *classes) {
    for (uint32_t n = 1; n < whole->size; n++) classes[n].sides = 0;
    for (uint32_t n = 1; n < whole->size; n++) {
        uint32_t first = classes[n].first_gate;
        if (!first || first == n) continue;
        classes[first].sides = RIGHT_SIDE;
        classes[n].sides = LEFT_SIDE;
    }
    spread_sides(whole, classes);
}

class *classify(claim *c, const uint64_t *signature) {
    const circuit *whole = &c->circuit;
    class *classes = NULL;
    RESERVE(&c->memory, classes, whole->size);
    find_first_gates(c, classes, signature);
    for (uint32_t i = 0; i < whole->goal_count; i++) {
        classes[gate_of(whole->goals[i].left)].sides |= LEFT_SIDE;
        classes[gate_of(whole->goals[i].right)].sides |= RIGHT_SIDE;
    }
    if (spread_sides(whole, classes) < whole->size / LOPSIDED) split_by_order(whole, classes);
    for (uint32_t n = 1; n < whole->size; n++)
        classes[classes[n].first_gate].sides |= classes[n].sides;
    return classes;
}
