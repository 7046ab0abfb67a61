/* Rebuilds the circuit from its inputs up, merging the gates that are proved equal.
 *
 * Simulation proposes: a cut is a gate whose signature occurs on both sides of the claim. Each
 * proposal is proved in a window whose inputs are earlier cuts. Those are taken as free, so what
 * holds in the window holds in the circuit, whichever gates were chosen. If the window shows a
 * difference, its inputs may be related, and it is widened past one of them. */
#include "claim.h"

enum { LEFT = 1, RIGHT = 2, BOTH = LEFT | RIGHT };

enum {
    MOST_GATES = 1 << 16,
    MOST_INPUTS = 1 << 12,
    MOST_WIDENINGS = 64,
    MOST_WIDENINGS_FOR_CONSTANT = 8,
    LOOKAHEAD = 48,
    SMALL_TABLE = 11,
    LARGE_TABLE = 18,
    POLYNOMIAL_STEPS = 1 << 20,
};

/* The gates that have one signature. */
typedef struct {
    uint32_t first_gate;
    uint8_t sides;
} class;

typedef struct {
    claim *claim;
    builder builder;
    /* For each new gate: whether it is a cut, its depth, and the wire that replaces it. */
    bool *is_cut;
    uint32_t *depths, described;
    wire *replacements;
    /* The cuts that the present window has passed. */
    uint32_t *passed, passed_count;
    window lookahead;
    /* Proofs that fail have their own budget: after a real difference, all of them do. */
    int64_t steps_for_failures;
} sweep;

static void pass_cut(sweep *s, uint32_t n) {
    if (!s->is_cut[n]) return;
    RESERVE(&s->claim->memory, s->passed, s->passed_count + 1);
    s->passed[s->passed_count++] = n;
    s->is_cut[n] = false;
}

/* How many of the cuts just below this one are outside the window, and how many inside. */
static bool look_below(sweep *s, uint32_t n, uint32_t *outside, uint32_t *inside) {
    claim *c = s->claim;
    gate g = s->builder.circuit.gates[n];
    bool is_near = window_open(&c->memory, &s->lookahead, &s->builder.circuit,
                               &(goal){.left = g.a, .right = g.b}, 1,
                               (window_bounds){s->is_cut, LOOKAHEAD, LOOKAHEAD});
    c->steps -= s->lookahead.circuit.size;
    *inside = 0;
    for (uint32_t i = 0; i < s->lookahead.circuit.input_count; i++)
        *inside += window_holds(&c->window, s->lookahead.leaves[i]);
    *outside = s->lookahead.circuit.input_count - *inside;
    return is_near;
}

/* Passes every cut that is a function of the window's other gates. If there is none and the window
 * may gain inputs, passes the deepest cut, preferring those that share a gate with the window. */
static bool widen(sweep *s, bool may_gain_inputs) {
    const window *w = &s->claim->window;
    uint32_t passed_before = s->passed_count, best = 0;
    uint64_t best_rank = 0;
    for (uint32_t i = 0; i < w->circuit.input_count; i++) {
        uint32_t n = w->leaves[i], outside, inside;
        if (!has_operands(s->builder.circuit.gates[n])) continue;
        bool is_near = look_below(s, n, &outside, &inside);
        if (is_near && !outside) pass_cut(s, n);
        uint64_t rank = (uint64_t)(inside > 0) << 32 | s->depths[n];
        if (rank > best_rank) {
            best = n;
            best_rank = rank;
        }
    }
    if (s->passed_count == passed_before && may_gain_inputs) pass_cut(s, best);
    return s->passed_count > passed_before;
}

static outcome decide_window(claim *c) {
    circuit *part = &c->window.circuit;
    if (part->input_count > 8 && differs_at_random(c, part)) return DIFFERENT;
    if (part->input_count <= SMALL_TABLE) return compare_truth_tables(c, part);

    int64_t allowed = part->input_count <= LARGE_TABLE ? truth_table_cost(part) / 4 : INT64_MAX;
    if (allowed > POLYNOMIAL_STEPS) allowed = POLYNOMIAL_STEPS;
    int64_t held_back = c->steps - allowed;
    c->steps = allowed;
    outcome result = compare_polynomials(c, part, (uint64_t)allowed);
    c->steps += held_back;
    if (result != UNDECIDED || part->input_count > LARGE_TABLE) return result;
    return compare_truth_tables(c, part);
}

static bool prove_equal(sweep *s, wire x, wire y) {
    claim *c = s->claim;
    int64_t steps_before = c->steps;
    outcome result = UNDECIDED;
    pass_cut(s, gate_of(x));
    pass_cut(s, gate_of(y));
    for (int left = y <= ONE ? MOST_WIDENINGS_FOR_CONSTANT : MOST_WIDENINGS; left > 0; left--) {
        bool fits =
            window_open(&c->memory, &c->window, &s->builder.circuit, &(goal){.left = x, .right = y},
                        1, (window_bounds){s->is_cut, MOST_INPUTS, MOST_GATES});
        c->steps -= c->window.circuit.size;
        if (!fits) break;
        result = decide_window(c);
        if (result == EQUAL || c->steps <= 0 || !widen(s, result == DIFFERENT)) break;
    }
    while (s->passed_count) s->is_cut[s->passed[--s->passed_count]] = true;
    if (result != EQUAL) s->steps_for_failures -= steps_before - c->steps;
    return result == EQUAL;
}

static wire rebuild(sweep *s, gate g, const wire *images) {
    builder *b = &s->builder;
    wire made = ZERO;
    if (g.kind == GATE_INPUT) made = make_input(b, g.b);
    if (g.kind == GATE_AND) made = make_and(b, mapped(images, g.a), mapped(images, g.b));
    if (g.kind == GATE_XOR) made = make_xor(b, mapped(images, g.a), mapped(images, g.b));
    for (; s->described < b->circuit.size; s->described++) {
        uint32_t n = s->described;
        gate added = b->circuit.gates[n];
        s->replacements[n] = 2 * n;
        if (!has_operands(added)) continue;
        uint32_t x = s->depths[gate_of(added.a)], y = s->depths[gate_of(added.b)];
        s->depths[n] = 1 + (x > y ? x : y);
    }
    return mapped(s->replacements, made);
}

/* For each gate, the first with its signature. That one also gets the sides of them all. */
static class *classify(claim *c, const uint64_t *signature) {
    const circuit *whole = &c->circuit;
    class *classes = NULL;
    RESERVE(&c->memory, classes, whole->size);
    for (uint32_t i = 0; i < whole->goal_count; i++) {
        classes[gate_of(whole->goals[i].left)].sides |= LEFT;
        classes[gate_of(whole->goals[i].right)].sides |= RIGHT;
    }
    for (uint32_t n = whole->size; n-- > 0;) {
        gate g = whole->gates[n];
        if (!has_operands(g)) continue;
        classes[gate_of(g.a)].sides |= classes[n].sides;
        classes[gate_of(g.b)].sides |= classes[n].sides;
    }

    uint32_t *slots = NULL;
    size_t slot_count = 2;
    while (slot_count < 2 * (size_t)whole->size) slot_count *= 2;
    RESERVE(&c->memory, slots, slot_count);
    for (uint32_t n = 1; n < whole->size; n++) {
        uint64_t hash = signature[n] >> 1;
        if (!hash) continue;
        size_t at = hash & (slot_count - 1);
        while (slots[at] && signature[slots[at]] >> 1 != hash) at = (at + 1) & (slot_count - 1);
        if (!slots[at]) slots[at] = n;
        classes[n].first_gate = slots[at];
        classes[slots[at]].sides |= classes[n].sides;
    }
    memory_release(&c->memory, slots);
    return classes;
}

outcome by_cuts(claim *c) {
    memory *m = &c->memory;
    const circuit *old = &c->circuit;
    uint64_t *signature = signatures(c);
    class *classes = classify(c, signature);
    sweep s = {.claim = c, .builder = builder_start(m), .steps_for_failures = c->steps / 16};
    wire *images = NULL;
    /* An old gate makes at most one new one. */
    RESERVE(m, images, old->size);
    RESERVE(m, s.is_cut, old->size);
    RESERVE(m, s.depths, old->size);
    RESERVE(m, s.replacements, old->size);

    for (uint32_t n = 1; n < old->size; n++) {
        wire image = images[n] = rebuild(&s, old->gates[n], images);
        uint32_t first = classes[n].first_gate;
        if (first && classes[first].sides != BOTH) continue;
        wire proposed = images[first] ^ (wire)((signature[n] ^ signature[first]) & 1);
        bool may_try = c->steps > 0 && s.steps_for_failures > 0;
        if (image != proposed && may_try && prove_equal(&s, image, proposed))
            s.replacements[gate_of(image)] = (images[n] = proposed) ^ is_negated(image);
        if (first && images[n] > ONE) s.is_cut[gate_of(images[n])] = true;
    }
    for (uint32_t i = 0; i < old->goal_count; i++) {
        goal g = old->goals[i];
        add_goal(&s.builder, mapped(images, g.left), mapped(images, g.right), g.pair);
    }

    void *arrays[] = {signature, classes, images, s.is_cut, s.depths, s.replacements, s.passed};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) memory_release(m, arrays[i]);
    keep_open_goals(c, &s.builder.circuit);
    builder_release(&s.builder);
    return UNDECIDED;
}
