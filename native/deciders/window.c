/* Copies cones out of a circuit. */
#include "circuit.h"

static wire copy_of(const window *w, wire original) {
    return w->marks[gate_of(original)].copy ^ is_negated(original);
}

static void append(memory *m, window *w, uint32_t original, gate copy) {
    RESERVE(m, w->circuit.gates, w->circuit.size + 1);
    w->marks[original].visit = w->visit;
    w->marks[original].copy = 2 * w->circuit.size;
    w->circuit.gates[w->circuit.size++] = copy;
}

static bool copy_cone(memory *m, window *w, const circuit *from, wire root, window_bounds bounds) {
    uint32_t depth = 0;
    if (!window_holds(w, gate_of(root))) w->stack[depth++] = gate_of(root);
    while (depth) {
        uint32_t n = w->stack[depth - 1];
        gate g = from->gates[n];
        if (g.kind == GATE_INPUT || (bounds.is_cut && bounds.is_cut[n])) {
            if (w->circuit.input_count == bounds.inputs) return false;
            w->leaves[w->circuit.input_count] = n;
            append(m, w, n, (gate){GATE_INPUT, w->circuit.input_count++, g.b});
            depth--;
        } else if (!window_holds(w, gate_of(g.a))) {
            w->stack[depth++] = gate_of(g.a);
        } else if (!window_holds(w, gate_of(g.b))) {
            w->stack[depth++] = gate_of(g.b);
        } else {
            append(m, w, n, (gate){g.kind, copy_of(w, g.a), copy_of(w, g.b)});
            depth--;
        }
        if (w->circuit.size + depth > bounds.gates) return false;
    }
    return true;
}

bool window_open(memory *m, window *w, const circuit *from, const goal *goals, uint32_t count,
                 window_bounds bounds) {
    RESERVE(m, w->marks, from->size);
    RESERVE(m, w->stack, from->size);
    RESERVE(m, w->leaves, from->size);
    RESERVE(m, w->circuit.goals, count);
    if (++w->visit == 0) longjmp(m->exhausted, 1);
    w->circuit.size = w->circuit.goal_count = w->circuit.input_count = 0;
    append(m, w, 0, (gate){.kind = GATE_ZERO});
    /* The right sides come first. Specifications go there, and cuts keep the earlier of two gates.
     */
    for (uint32_t i = 0; i < count; i++)
        if (!goals[i].is_proved && !copy_cone(m, w, from, goals[i].right, bounds)) return false;
    for (uint32_t i = 0; i < count; i++) {
        goal g = goals[i];
        if (g.is_proved) continue;
        if (!copy_cone(m, w, from, g.left, bounds)) return false;
        w->circuit.goals[w->circuit.goal_count++] =
            (goal){copy_of(w, g.left), copy_of(w, g.right), g.pair, false};
    }
    return true;
}
