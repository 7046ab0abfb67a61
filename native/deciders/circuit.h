/* Circuits of AND and XOR gates, with negation on the wires. */
#ifndef CIRCUIT_H
#define CIRCUIT_H

#include "../core.h"
#include "memory.h"

enum { ZERO = 0, ONE = 1 };

static inline uint32_t gate_of(wire w) {
    return w >> 1;
}

static inline bool is_negated(wire w) {
    return w & 1;
}

/* The wire that stands for `w`, given one for each gate. */
static inline wire mapped(const wire *images, wire w) {
    return images[gate_of(w)] ^ is_negated(w);
}

static inline bool has_operands(gate g) {
    return g.kind >= GATE_AND;
}

static inline uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
    return x ^ x >> 32;
}

/* Builds a circuit in which no two gates have the same kind and operands. */
typedef struct {
    memory *memory;
    circuit circuit;
    uint32_t *slots, slot_count;
} builder;

builder builder_start(memory *m);
void builder_release(builder *b);
void add_goal(builder *b, wire left, wire right, uint32_t pair);
wire make_input(builder *b, uint32_t number_in_claim);
wire make_and(builder *b, wire x, wire y);
wire make_xor(builder *b, wire x, wire y);
wire make_or(builder *b, wire x, wire y);
wire make_choice(builder *b, wire condition, wire then, wire otherwise);

/* A copy of the part of a circuit that some goals depend on. It starts as zeros, and is reused. */
typedef struct {
    circuit circuit;
    /* For each input of the copy, the original gate. */
    uint32_t *leaves;
    /* For each original gate, its copy, which is current if its visit is. */
    struct {
        uint32_t visit;
        wire copy;
    } *marks;
    uint32_t visit, *stack;
} window;

typedef struct {
    /* If not null, the gates that become inputs. */
    const bool *is_cut;
    uint32_t inputs, gates;
} window_bounds;

#define WHOLE_CONE ((window_bounds){NULL, UINT32_MAX, UINT32_MAX})

/* Returns false, and leaves the copy unfinished, if it would exceed the bounds. */
bool window_open(memory *m, window *w, const circuit *from, const goal *goals, uint32_t count,
                 window_bounds bounds);

static inline bool window_holds(const window *w, uint32_t original) {
    return w->marks[original].visit == w->visit;
}

#endif
