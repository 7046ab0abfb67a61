/* Groups goals by the inputs that they depend on, and tries every value of those. */
#include "claim.h"

#include <stdlib.h>

enum { MOST_INPUTS = 32, REMEMBERED = 16 };

/* Whether two parts differ only in the names of their inputs, as the lanes of a vector often do. */
static bool have_one_shape(const circuit *p, const circuit *q) {
    if (p->size != q->size || p->goal_count != q->goal_count) return false;
    for (uint32_t n = 0; n < p->size; n++) {
        gate g = p->gates[n], h = q->gates[n];
        if (g.kind != h.kind || g.a != h.a || (has_operands(g) && g.b != h.b)) return false;
    }
    for (uint32_t i = 0; i < p->goal_count; i++)
        if (p->goals[i].left != q->goals[i].left || p->goals[i].right != q->goals[i].right)
            return false;
    return true;
}

typedef struct {
    circuit parts[REMEMBERED];
    uint32_t count;
} proved_parts;

static outcome decide_window(claim *c, proved_parts *proved) {
    circuit *part = &c->window.circuit;
    for (uint32_t i = 0; i < REMEMBERED; i++)
        if (have_one_shape(part, &proved->parts[i])) return EQUAL;
    if (truth_table_cost(part) > c->steps) return UNDECIDED;
    if (compare_truth_tables(c, part) == DIFFERENT) return refute(c, part);
    circuit *slot = &proved->parts[proved->count++ % REMEMBERED], spare = *slot;
    *slot = *part;
    *part = spare;
    return EQUAL;
}

typedef struct {
    uint64_t support;
    uint32_t goal;
} candidate;

static int by_support(const void *first, const void *second) {
    const candidate *p = first, *q = second;
    if (p->support != q->support) return p->support < q->support ? -1 : 1;
    return p->goal < q->goal ? -1 : p->goal > q->goal;
}

static bool open_goals(claim *c, const goal *goals, uint32_t count) {
    bool fits = window_open(&c->memory, &c->window, &c->circuit, goals, count,
                            (window_bounds){NULL, MOST_INPUTS, UINT32_MAX});
    c->steps -= c->window.circuit.size;
    return fits;
}

/* Lists the goals that have few inputs, so that those with the same inputs are neighbours. */
static uint32_t list_candidates(claim *c, candidate *list) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < c->circuit.goal_count && c->steps > 0; i++) {
        if (!open_goals(c, &c->circuit.goals[i], 1)) continue;
        list[count] = (candidate){.goal = i};
        for (uint32_t j = 0; j < c->window.circuit.input_count; j++)
            list[count].support += scramble(c->window.leaves[j]);
        count++;
    }
    qsort(list, count, sizeof *list, by_support);
    return count;
}

outcome by_truth_table(claim *c) {
    memory *m = &c->memory;
    candidate *list = NULL;
    goal *group = NULL;
    RESERVE(m, list, c->circuit.goal_count);
    RESERVE(m, group, c->circuit.goal_count);
    uint32_t count = list_candidates(c, list);
    proved_parts proved = {0};
    outcome result = UNDECIDED;
    for (uint32_t start = 0, end = 0; start < count && result != DIFFERENT; start = end) {
        for (; end < count && list[end].support == list[start].support; end++)
            group[end - start] = c->circuit.goals[list[end].goal];
        result = open_goals(c, group, end - start) ? decide_window(c, &proved) : UNDECIDED;
        for (uint32_t i = start; i < end; i++)
            c->circuit.goals[list[i].goal].is_proved = result == EQUAL;
    }
    for (uint32_t i = 0; i < REMEMBERED; i++) {
        memory_release(m, proved.parts[i].gates);
        memory_release(m, proved.parts[i].goals);
    }
    memory_release(m, list);
    memory_release(m, group);
    return result == DIFFERENT ? DIFFERENT : UNDECIDED;
}
