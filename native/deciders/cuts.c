/* Rebuilds the circuit from its inputs up, merging the gates that are proved equal.
 *
 * Simulation proposes: a cut is a gate whose signature occurs on both sides of the claim. Each
 * proposal is proved in a window whose inputs are earlier cuts. Those are taken as free, so what
 * holds in the window holds in the circuit, whichever gates were chosen. If the window shows a
 * difference, its inputs may be related, and it is widened past one of them. */
#include "classes.h"

enum {
    MOST_INPUTS = 1 << 12,
    MOST_WIDENINGS = 256,
    MOST_WIDENINGS_FOR_CONSTANT = 8,
    MOST_NEAR_MISSES = 3,
    MOST_RIVALS = 3,
    LOOKAHEAD = 48,
    SMALL_TABLE = 11,
    LARGE_TABLE = 20,
    STEPS_FOR_PROOF = 1 << 22,
    STEPS_FOR_CHEAP_PROOF = 512,
};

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
    /* For each input of the window, whether it has a part in the difference. */
    bool *is_suspect;
    /* After a real difference all proofs fail. Once they have spent this, only cheap ones are
     * tried. */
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

static bool is_linear(const circuit *part) {
    for (uint32_t n = 0; n < part->size; n++)
        if (part->gates[n].kind == GATE_AND) return false;
    return true;
}

/* A suspect is a cut whose flip would remove the difference in the example. */
static bool find_suspects(sweep *s) {
    claim *c = s->claim;
    const circuit *part = &c->window.circuit;
    bool any = false;
    reserve_blocks(c, part);
    for (uint32_t first = 0; first < part->input_count; first += BLOCK_BITS) {
        uint32_t count =
            part->input_count - first < BLOCK_BITS ? part->input_count - first : BLOCK_BITS;
        for (uint32_t i = 0; i < part->input_count; i++)
            c->inputs[i] = (lanes){0} ^ MASK(c->example[i]);
        for (uint32_t i = 0; i < count; i++) c->inputs[first + i][i / 64] ^= 1ULL << i % 64;
        evaluate_block(c, part);
        lanes difference = DIFFERENCE(c->values, part->goals[0]);
        for (uint32_t i = 0; i < count; i++) {
            bool is_gate = has_operands(s->builder.circuit.gates[c->window.leaves[first + i]]);
            s->is_suspect[first + i] = is_gate && !(difference[i / 64] >> i % 64 & 1);
            any |= s->is_suspect[first + i];
        }
    }
    return any;
}

/* Passes every cut that is a function of the window's other gates. If there is none and the window
 * differs, passes the deepest cut, preferring those that share a gate with the window. In a linear
 * window only the suspects matter. */
static bool widen(sweep *s, bool differs) {
    const window *w = &s->claim->window;
    bool has_suspects = differs && is_linear(&w->circuit) && find_suspects(s);
    uint32_t passed_before = s->passed_count, best = 0;
    uint64_t best_rank = 0;
    for (uint32_t i = 0; i < w->circuit.input_count; i++) {
        uint32_t n = w->leaves[i], outside, inside;
        if (has_suspects ? !s->is_suspect[i] : !has_operands(s->builder.circuit.gates[n])) continue;
        bool is_near = look_below(s, n, &outside, &inside);
        if (is_near && !outside) pass_cut(s, n);
        uint64_t rank = (uint64_t)(inside > 0) << 32 | s->depths[n];
        if (rank > best_rank) {
            best = n;
            best_rank = rank;
        }
    }
    if (s->passed_count == passed_before && differs) pass_cut(s, best);
    return s->passed_count > passed_before;
}

/* Lets the next step spend at most `limit`. The caller adds the result back to the steps. */
static int64_t hold_back(claim *c, int64_t limit) {
    int64_t held = c->steps > limit ? c->steps - limit : 0;
    c->steps -= held;
    return held;
}

static outcome decide_window(claim *c) {
    circuit *part = &c->window.circuit;
    if (part->input_count <= SMALL_TABLE) return compare_truth_tables(c, part);
    bool has_table = part->input_count <= LARGE_TABLE && truth_table_cost(part) < c->steps;
    int64_t held = hold_back(c, (has_table ? truth_table_cost(part) : c->steps) / 4);
    outcome result = compare_polynomials(c, part, UINT64_MAX);
    c->steps += held;
    return result == UNDECIDED && has_table ? compare_truth_tables(c, part) : result;
}

static bool is_equal_in_some_window(sweep *s, wire x, wire y) {
    claim *c = s->claim;
    const circuit *part = &c->window.circuit;
    int widenings = y <= ONE ? MOST_WIDENINGS_FOR_CONSTANT : MOST_WIDENINGS, near_misses = 0;
    while (widenings-- && c->steps > 0) {
        bool fits =
            window_open(&c->memory, &c->window, &s->builder.circuit, &(goal){.left = x, .right = y},
                        1, (window_bounds){s->is_cut, MOST_INPUTS, (uint32_t)c->steps / 32 + 64});
        c->steps -= part->size;
        if (!fits) return false;
        outcome result = DIFFERENT;
        if (part->input_count <= 8 || !differs_at_random(c, part)) {
            result = decide_window(c);
            if (result == EQUAL) return true;
            if (part->input_count > SMALL_TABLE && ++near_misses == MOST_NEAR_MISSES) return false;
        }
        if (!widen(s, result == DIFFERENT)) return false;
    }
    return false;
}

static bool prove_equal(sweep *s, wire x, wire y) {
    claim *c = s->claim;
    int64_t held =
        hold_back(c, s->steps_for_failures > 0 ? STEPS_FOR_PROOF : STEPS_FOR_CHEAP_PROOF);
    int64_t allowed = c->steps;
    pass_cut(s, gate_of(x));
    pass_cut(s, gate_of(y));
    bool is_equal = is_equal_in_some_window(s, x, y);
    while (s->passed_count) s->is_cut[s->passed[--s->passed_count]] = true;
    if (!is_equal) s->steps_for_failures -= allowed - c->steps;
    c->steps += held;
    return is_equal;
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

/* x ^ y is not x, unless y is a constant, which has been tried. */
static bool is_operand_of_xor(const sweep *s, wire operand, wire sum) {
    gate g = s->builder.circuit.gates[gate_of(sum)];
    return g.kind == GATE_XOR && (g.a == 2 * gate_of(operand) || g.b == 2 * gate_of(operand));
}

/* If so, the claim's window holds those cuts. */
static bool is_sum_of_cuts(sweep *s, wire root) {
    claim *c = s->claim;
    gate g = s->builder.circuit.gates[gate_of(root)];
    if (g.kind != GATE_XOR) return false;
    bool fits =
        window_open(&c->memory, &c->window, &s->builder.circuit, &(goal){.left = g.a, .right = g.b},
                    1, (window_bounds){s->is_cut, LOOKAHEAD, 4 * LOOKAHEAD});
    c->steps -= c->window.circuit.size;
    return fits && is_linear(&c->window.circuit);
}

/* A sum of an S-box's outputs may equal a gate inside it. Merging the two would hide a linear
 * relation among the cuts, which every later window would have to prove again. */
static bool would_bury_sum(sweep *s, wire image, wire proposal) {
    if (proposal <= ONE || !is_sum_of_cuts(s, image)) return false;
    const window *w = &s->claim->window;
    bool is_above = false;
    for (uint32_t i = 0; i < w->circuit.input_count; i++)
        is_above |= s->depths[w->leaves[i]] >= s->depths[gate_of(proposal)];
    return is_above && !is_sum_of_cuts(s, proposal);
}

/* Replaces the image of an old gate by that of an earlier one in its class, if they are equal. */
static void merge(sweep *s, uint32_t n, wire *images, class *classes, const uint64_t *signature) {
    uint32_t first = classes[n].first_gate, rivals[MOST_RIVALS] = {first}, count = 1;
    for (uint32_t r = classes[first].rival; r && count < MOST_RIVALS; r = classes[r].rival)
        rivals[count++] = r;
    wire image = images[n], proposals[MOST_RIVALS];
    for (uint32_t i = 0; i < count; i++) {
        proposals[i] = images[rivals[i]] ^ (wire)((signature[n] ^ signature[rivals[i]]) & 1);
        if (proposals[i] == image) return;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (is_operand_of_xor(s, proposals[i], image) || would_bury_sum(s, image, proposals[i]) ||
            !prove_equal(s, image, proposals[i]))
            continue;
        images[n] = proposals[i];
        s->replacements[gate_of(image)] = proposals[i] ^ is_negated(image);
        return;
    }
    if (!first) return;
    classes[n].rival = classes[first].rival;
    classes[first].rival = n;
}

outcome by_cuts(claim *c) {
    memory *m = &c->memory;
    const circuit *old = &c->circuit;
    uint64_t *signature = signatures(c);
    class *classes = classify(c, signature);
    sweep s = {.claim = c, .builder = builder_start(m), .steps_for_failures = c->steps / 64};
    wire *images = NULL;
    /* An old gate makes at most one new one. */
    RESERVE(m, images, old->size);
    RESERVE(m, s.is_cut, old->size);
    RESERVE(m, s.is_suspect, MOST_INPUTS);
    RESERVE(m, s.depths, old->size);
    RESERVE(m, s.replacements, old->size);

    for (uint32_t n = 1; n < old->size; n++) {
        images[n] = rebuild(&s, old->gates[n], images);
        uint32_t first = classes[n].first_gate;
        if (first && classes[first].sides != BOTH_SIDES) continue;
        /* An image that is a cut already has had its turn. */
        if (!s.is_cut[gate_of(images[n])]) merge(&s, n, images, classes, signature);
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
