/* Algebraic normal form: each wire as a polynomial over GF(2) in the inputs, which is unique. */
#include "claim.h"

#include <string.h>

/* With at most 64 inputs, a monomial is the set of them. With more, it is a list of their numbers
 * plus one, in fields that descend from the low end, and its degree is limited by what fits. */
typedef uint64_t monomial;

enum { MOST_TERMS = 1 << 26 };

typedef struct {
    uint32_t start, count;
    /* A gate that feeds only one XOR gate or goal is not stored: its terms go straight into that
     * sum. This keeps a long chain of additions linear in time. */
    uint8_t uses;
    bool is_too_large;
} polynomial;

typedef struct polynomials {
    polynomial *of_gate;
    /* The stored polynomials, and after them the sum that is being gathered. */
    monomial *terms;
    size_t stored, end;
    uint32_t *slots, *stack;
    bool *is_odd;
    uint32_t field_bits;
    uint64_t largest_product;
} polynomials;

enum { STORED = 2 };

static monomial variable(const polynomials *p, uint32_t input) {
    return p->field_bits ? input + 1 : (monomial)1 << input;
}

static bool multiply_lists(monomial *product, monomial x, monomial y, uint32_t field_bits) {
    monomial mask = ((monomial)1 << field_bits) - 1, result = 0;
    for (uint32_t at = 0; x | y; at += field_bits) {
        if (at + field_bits > 64) return false;
        monomial next = (x & mask) > (y & mask) ? x & mask : y & mask;
        if ((x & mask) == next) x >>= field_bits;
        if ((y & mask) == next) y >>= field_bits;
        result |= next << at;
    }
    *product = result;
    return true;
}

static bool make_room(claim *c, uint64_t count) {
    polynomials *p = c->polynomials;
    if ((int64_t)count > c->steps || p->end + count > MOST_TERMS) return false;
    c->steps -= (int64_t)count;
    RESERVE(&c->memory, p->terms, p->end + count);
    return true;
}

static bool gather_one(claim *c, monomial term) {
    if (!make_room(c, 1)) return false;
    c->polynomials->terms[c->polynomials->end++] = term;
    return true;
}

static bool gather_stored(claim *c, polynomial x) {
    polynomials *p = c->polynomials;
    if (x.is_too_large || !make_room(c, x.count)) return false;
    memcpy(p->terms + p->end, p->terms + x.start, x.count * sizeof *p->terms);
    p->end += x.count;
    return true;
}

/* A negated operand has one more term, the empty monomial. */
static bool gather_product(claim *c, gate g) {
    polynomials *p = c->polynomials;
    polynomial x = p->of_gate[gate_of(g.a)], y = p->of_gate[gate_of(g.b)];
    uint64_t rows = x.count + is_negated(g.a), columns = y.count + is_negated(g.b);
    if (x.is_too_large || y.is_too_large || rows * columns > p->largest_product) return false;
    if (!make_room(c, rows * columns)) return false;
    for (uint32_t i = 0; i < rows; i++) {
        monomial row = i < x.count ? p->terms[x.start + i] : 0;
        for (uint32_t j = 0; j < columns; j++) {
            monomial column = j < y.count ? p->terms[y.start + j] : 0;
            monomial *product = &p->terms[p->end++];
            *product = row | column;
            if (p->field_bits && !multiply_lists(product, row, column, p->field_bits)) return false;
        }
    }
    return true;
}

/* Appends the terms of a wire, with repeats. The gates from `first_new` on are not stored yet. */
static bool gather(claim *c, const circuit *part, wire root, uint32_t first_new) {
    polynomials *p = c->polynomials;
    uint32_t depth = 0;
    p->stack[depth++] = root;
    while (depth) {
        wire w = p->stack[--depth];
        uint32_t n = gate_of(w);
        gate g = part->gates[n];
        bool fits = true;
        if (is_negated(w) && !gather_one(c, 0)) return false;
        if (n < first_new && p->of_gate[n].uses >= STORED) {
            fits = gather_stored(c, p->of_gate[n]);
        } else if (g.kind == GATE_XOR) {
            p->stack[depth++] = g.a;
            p->stack[depth++] = g.b;
        } else if (g.kind == GATE_AND) {
            fits = gather_product(c, g);
        } else if (g.kind == GATE_INPUT) {
            fits = gather_one(c, variable(p, g.a));
        }
        if (!fits) return false;
    }
    return true;
}

/* Cancels pairs among the gathered terms, and returns how many are left. */
static uint32_t cancel(claim *c) {
    polynomials *p = c->polynomials;
    monomial *terms = p->terms + p->stored;
    size_t count = p->end - p->stored, slot_count = 4;
    while (slot_count < 2 * count) slot_count *= 2;
    RESERVE(&c->memory, p->slots, slot_count);
    RESERVE(&c->memory, p->is_odd, count);
    memset(p->slots, 0, slot_count * sizeof *p->slots);
    uint32_t distinct = 0, left = 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = scramble(terms[i]) & (slot_count - 1);
        while (p->slots[at] && terms[p->slots[at] - 1] != terms[i])
            at = (at + 1) & (slot_count - 1);
        if (p->slots[at]) {
            p->is_odd[p->slots[at] - 1] ^= true;
        } else {
            terms[distinct] = terms[i];
            p->is_odd[distinct] = true;
            p->slots[at] = ++distinct;
        }
    }
    for (uint32_t i = 0; i < distinct; i++)
        if (p->is_odd[i]) terms[left++] = terms[i];
    return left;
}

static void count_use(polynomials *p, wire w, uint8_t weight) {
    if (p->of_gate[gate_of(w)].uses < STORED) p->of_gate[gate_of(w)].uses += weight;
}

static polynomials *start(claim *c, const circuit *part) {
    polynomials *p = RESERVE(&c->memory, c->polynomials, 1);
    RESERVE(&c->memory, p->of_gate, part->size);
    RESERVE(&c->memory, p->stack, part->size + 1);
    RESERVE(&c->memory, p->terms, 1);
    memset(p->of_gate, 0, part->size * sizeof *p->of_gate);
    p->stored = 0;
    p->field_bits = part->input_count <= 64 ? 0 : 32 - __builtin_clz(part->input_count);
    for (uint32_t n = 0; n < part->size; n++) {
        gate g = part->gates[n];
        if (!has_operands(g)) continue;
        count_use(p, g.a, g.kind == GATE_AND ? STORED : 1);
        count_use(p, g.b, g.kind == GATE_AND ? STORED : 1);
    }
    for (uint32_t i = 0; i < part->goal_count; i++) {
        count_use(p, part->goals[i].left, 1);
        count_use(p, part->goals[i].right, 1);
    }
    return p;
}

/* The least monomial has no other as a factor. Setting just its inputs makes the polynomial 1. */
static void set_example(claim *c, const circuit *part, const monomial *terms, uint32_t count) {
    uint32_t field_bits = c->polynomials->field_bits;
    monomial least = terms[0];
    for (uint32_t i = 1; i < count; i++)
        if (terms[i] < least) least = terms[i];
    RESERVE(&c->memory, c->example, part->input_count);
    for (uint32_t i = 0; i < part->input_count; i++) c->example[i] = !field_bits && least >> i & 1;
    for (; field_bits && least; least >>= field_bits)
        c->example[(least & (((monomial)1 << field_bits) - 1)) - 1] = 1;
}

outcome compare_polynomials(claim *c, circuit *part, uint64_t largest_product) {
    polynomials *p = start(c, part);
    p->largest_product = largest_product;
    for (uint32_t n = 0; n < part->size; n++) {
        polynomial *x = &p->of_gate[n];
        if (x->uses < STORED) continue;
        p->end = p->stored;
        x->is_too_large = !gather(c, part, 2 * n, n);
        if (x->is_too_large) continue;
        x->start = (uint32_t)p->stored;
        x->count = cancel(c);
        p->stored += x->count;
    }
    outcome result = EQUAL;
    for (uint32_t i = 0; i < part->goal_count; i++) {
        goal *g = &part->goals[i];
        p->end = p->stored;
        if (!gather(c, part, g->left, part->size) || !gather(c, part, g->right, part->size)) {
            result = UNDECIDED;
            continue;
        }
        uint32_t count = cancel(c);
        if (count) {
            set_example(c, part, p->terms + p->stored, count);
            return DIFFERENT;
        }
        g->is_proved = true;
    }
    return result;
}

outcome by_anf(claim *c) {
    /* No one product may take much of the budget, so that a hard goal leaves some for the others.
     */
    outcome result = compare_polynomials(c, &c->circuit, (uint64_t)c->steps / 256);
    return result == DIFFERENT ? refute(c, &c->circuit) : UNDECIDED;
}

/* Whether some goal plainly has a low degree. After a few rounds of a cipher, none has. */
static bool has_shallow_goal(claim *c) {
    uint8_t *degrees = NULL;
    RESERVE(&c->memory, degrees, c->circuit.size);
    for (uint32_t n = 1; n < c->circuit.size; n++) {
        gate g = c->circuit.gates[n];
        unsigned degree = 1;
        if (has_operands(g)) {
            unsigned x = degrees[gate_of(g.a)], y = degrees[gate_of(g.b)];
            degree = g.kind == GATE_AND ? x + y : x > y ? x : y;
        }
        degrees[n] = degree < UINT8_MAX ? (uint8_t)degree : UINT8_MAX;
    }
    bool found = false;
    for (uint32_t i = 0; i < c->circuit.goal_count; i++) {
        goal g = c->circuit.goals[i];
        found |= degrees[gate_of(g.left)] < UINT8_MAX && degrees[gate_of(g.right)] < UINT8_MAX;
    }
    memory_release(&c->memory, degrees);
    return found;
}

outcome by_shallow_anf(claim *c) {
    return has_shallow_goal(c) ? by_anf(c) : UNDECIDED;
}
