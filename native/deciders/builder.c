/* Structural hashing, and the rewrites that need to see only a gate and its operands. */
#include "circuit.h"

static wire append(builder *b, gate g) {
    RESERVE(b->memory, b->circuit.gates, b->circuit.size + 1);
    b->circuit.gates[b->circuit.size] = g;
    return 2 * b->circuit.size++;
}

static uint32_t *slot_for(const builder *b, gate g) {
    for (uint64_t at = scramble(((uint64_t)g.a << 32 | g.b) + g.kind);; at++) {
        uint32_t *slot = &b->slots[at & (b->slot_count - 1)];
        gate found = b->circuit.gates[*slot];
        if (!*slot || (found.kind == g.kind && found.a == g.a && found.b == g.b)) return slot;
    }
}

static void grow_slots(builder *b) {
    memory_release(b->memory, b->slots);
    b->slots = NULL;
    while (b->slot_count <= 4 * b->circuit.size) b->slot_count *= 2;
    RESERVE(b->memory, b->slots, b->slot_count);
    for (uint32_t n = 1; n < b->circuit.size; n++)
        if (has_operands(b->circuit.gates[n])) *slot_for(b, b->circuit.gates[n]) = n;
}

static wire find_or_append(builder *b, uint32_t kind, wire x, wire y) {
    if (2 * b->circuit.size > b->slot_count) grow_slots(b);
    gate g = {kind, x < y ? x : y, x < y ? y : x};
    uint32_t *slot = slot_for(b, g);
    if (!*slot) *slot = gate_of(append(b, g));
    return 2 * *slot;
}

builder builder_start(memory *m) {
    builder b = {.memory = m, .slot_count = 1024};
    append(&b, (gate){.kind = GATE_ZERO});
    grow_slots(&b);
    return b;
}

void builder_release(builder *b) {
    memory_release(b->memory, b->slots);
    memory_release(b->memory, b->circuit.gates);
    memory_release(b->memory, b->circuit.goals);
}

void add_goal(builder *b, wire left, wire right, uint32_t pair) {
    RESERVE(b->memory, b->circuit.goals, b->circuit.goal_count + 1);
    b->circuit.goals[b->circuit.goal_count++] = (goal){left, right, pair, left == right};
}

wire make_input(builder *b, uint32_t number_in_claim) {
    return append(b, (gate){GATE_INPUT, b->circuit.input_count++, number_in_claim});
}

wire make_xor(builder *b, wire x, wire y) {
    wire negation = is_negated(x ^ y);
    wire older = 2 * gate_of(x < y ? x : y), newer = 2 * gate_of(x < y ? y : x);
    if (older == newer) return negation;
    if (older == ZERO) return newer ^ negation;
    gate inner = b->circuit.gates[gate_of(newer)];
    if (inner.kind == GATE_XOR && inner.a == older) return inner.b ^ negation;
    if (inner.kind == GATE_XOR && inner.b == older) return inner.a ^ negation;
    return find_or_append(b, GATE_XOR, older, newer) ^ negation;
}

wire make_and(builder *b, wire x, wire y) {
    if (x == ZERO || y == ZERO || x == (y ^ ONE)) return ZERO;
    if (x == ONE || x == y) return y;
    if (y == ONE) return x;
    return find_or_append(b, GATE_AND, x, y);
}

wire make_choice(builder *b, wire condition, wire then, wire otherwise) {
    if (condition <= ONE) return condition == ONE ? then : otherwise;
    if (is_negated(condition)) return make_choice(b, condition ^ ONE, otherwise, then);
    if (then == ZERO) return make_and(b, condition ^ ONE, otherwise);
    return make_xor(b, otherwise, make_and(b, condition, make_xor(b, then, otherwise)));
}

/* (m & x) | (~m & y) becomes a choice, whose degree in m is plainly one. */
wire make_or(builder *b, wire x, wire y) {
    gate p = b->circuit.gates[gate_of(x)], q = b->circuit.gates[gate_of(y)];
    if (p.kind == GATE_AND && q.kind == GATE_AND && !is_negated(x) && !is_negated(y)) {
        const wire first[2] = {p.a, p.b}, second[2] = {q.a, q.b};
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < 2; j++)
                if (first[i] == (second[j] ^ ONE))
                    return make_choice(b, first[i], first[!i], second[!j]);
    }
    return make_and(b, x ^ ONE, y ^ ONE) ^ ONE;
}
