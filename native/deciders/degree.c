/* If no AND gate joins two values that depend on the same buffer, then every wire is affine in each
 * buffer. Such a function is determined by the inputs that have at most one bit set per buffer. */
#include "claim.h"

#include <string.h>

/* Later buffers share a class with earlier ones, which only makes the test stricter. */
enum { CLASSES = 31 };
#define NOT_AFFINE (1U << CLASSES)

static uint32_t class_of(const claim *c, gate input) {
    return c->places[input.b].buffer % CLASSES;
}

/* For each gate, the classes that it depends on, and NOT_AFFINE. */
static uint32_t *dependencies(claim *c) {
    uint32_t *uses = NULL;
    RESERVE(&c->memory, uses, c->circuit.size);
    for (uint32_t n = 1; n < c->circuit.size; n++) {
        gate g = c->circuit.gates[n];
        if (g.kind == GATE_INPUT) {
            uses[n] = 1U << class_of(c, g);
            continue;
        }
        uint32_t x = uses[gate_of(g.a)], y = uses[gate_of(g.b)];
        uses[n] = x | y | (g.kind == GATE_AND && (x & y) ? NOT_AFFINE : 0);
    }
    return uses;
}

/* The window's inputs by class: those of class k are members[starts[k]] up to starts[k + 1]. */
typedef struct {
    uint32_t *members, starts[CLASSES + 1];
    double points;
} grid;

/* Opens a window on the goals, and returns the steps that its grid would take. */
static double open_grid(claim *c, grid *g, const goal *goals, uint32_t count) {
    window_open(&c->memory, &c->window, &c->circuit, goals, count, WHOLE_CONE);
    const circuit *part = &c->window.circuit;
    c->steps -= part->size;
    RESERVE(&c->memory, g->members, part->input_count);
    g->points = 1;
    for (uint32_t k = 0, end = 0; k < CLASSES; k++) {
        for (uint32_t i = 0; i < part->input_count; i++)
            if (class_of(c, c->circuit.gates[c->window.leaves[i]]) == k) g->members[end++] = i;
        g->starts[k + 1] = end;
        g->points *= 1 + end - g->starts[k];
    }
    return (1 + g->points / BLOCK_BITS) * (part->size + BLOCK_BITS);
}

static bool differs_on_grid(claim *c, const grid *g) {
    const circuit *part = &c->window.circuit;
    reserve_blocks(c, part);
    /* A counter with a digit for each class: 0 for no bit, or else which bit is set. */
    uint32_t digits[CLASSES] = {0};
    for (bool has_wrapped = false; !has_wrapped;) {
        memset(c->inputs, 0, part->input_count * sizeof *c->inputs);
        for (uint32_t lane = 0; lane < BLOCK_BITS && !has_wrapped; lane++) {
            bool carry = true;
            for (uint32_t k = 0; k < CLASSES; k++) {
                uint32_t start = g->starts[k], size = g->starts[k + 1] - start;
                if (digits[k])
                    c->inputs[g->members[start + digits[k] - 1]][lane / 64] |= 1ULL << lane % 64;
                if (!carry) continue;
                carry = digits[k] == size;
                digits[k] = carry ? 0 : digits[k] + 1;
            }
            has_wrapped = carry;
        }
        if (differs_on_inputs(c, part)) return true;
    }
    return false;
}

/* Halves the goals for as long as that pays, so that independent lanes get small grids. */
static outcome decide_goals(claim *c, grid *g, goal *goals, uint32_t count) {
    if (!count || c->steps <= 0) return UNDECIDED;
    uint32_t half = count / 2;
    double apart = open_grid(c, g, goals, half) + open_grid(c, g, goals + half, count - half);
    double together = open_grid(c, g, goals, count);
    if (half && apart < 0.75 * together) {
        if (decide_goals(c, g, goals, half) == DIFFERENT) return DIFFERENT;
        return decide_goals(c, g, goals + half, count - half);
    }
    if (together > (double)c->steps) return UNDECIDED;
    if (differs_on_grid(c, g)) return refute(c, &c->window.circuit);
    for (uint32_t i = 0; i < count; i++) goals[i].is_proved = true;
    return UNDECIDED;
}

outcome by_degree(claim *c) {
    uint32_t *uses = dependencies(c), affine_count = 0;
    goal *goals = c->circuit.goals;
    for (uint32_t i = 0; i < c->circuit.goal_count; i++) {
        goal next = goals[i];
        if ((uses[gate_of(next.left)] | uses[gate_of(next.right)]) & NOT_AFFINE) continue;
        goals[i] = goals[affine_count];
        goals[affine_count++] = next;
    }
    memory_release(&c->memory, uses);
    grid g = {0};
    outcome result = decide_goals(c, &g, goals, affine_count);
    memory_release(&c->memory, g.members);
    return result;
}
