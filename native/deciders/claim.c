/* The entry points of the deciders. Those that return a status catch a lack of memory. */
#include "claim.h"

#include <stdlib.h>

static outcome (*const methods[])(claim *) = {
    [BY_SIMULATION] = by_simulation,
    [BY_SIMULATION_NEAR_WITNESS] = by_simulation_near_witness,
    [BY_TRUTH_TABLE] = by_truth_table,
    [BY_DEGREE] = by_degree,
    [BY_ANF] = by_anf,
    [BY_CUTS] = by_cuts,
    [BY_SHALLOW_ANF] = by_shallow_anf,
};

void keep_open_goals(claim *c, const circuit *from) {
    window_open(&c->memory, &c->window, from, from->goals, from->goal_count, WHOLE_CONE);
    circuit spare = c->circuit;
    c->circuit = c->window.circuit;
    c->window.circuit = spare;
}

outcome refute(claim *c, const circuit *part) {
    for (uint32_t n = 0; n < part->size; n++) {
        gate g = part->gates[n];
        if (g.kind == GATE_INPUT) c->witness[g.b] = c->example[g.a];
    }
    return DIFFERENT;
}

claim *claim_open(size_t memory_limit) {
    claim *c = calloc(1, sizeof *c);
    if (c) c->memory.limit = memory_limit;
    return c;
}

void claim_close(claim *c) {
    memory_release_all(&c->memory);
    free(c);
}

int claim_load(claim *c, const uint32_t *program, size_t length) {
    if (setjmp(c->memory.exhausted)) return STATUS_NO_MEMORY;
    blast(c, program, length);
    RESERVE(&c->memory, c->witness, c->place_count);
    return STATUS_OK;
}

const circuit *claim_circuit(const claim *c) {
    return &c->circuit;
}

uint8_t *claim_witness(const claim *c) {
    return c->witness;
}

uint32_t claim_input_count(const claim *c) {
    return c->place_count;
}

static void drop_proved_goals(claim *c) {
    for (uint32_t i = 0; i < c->circuit.goal_count; i++) {
        if (!c->circuit.goals[i].is_proved) continue;
        keep_open_goals(c, &c->circuit);
        return;
    }
}

int claim_run(claim *c, uint32_t method, int64_t steps) {
    if (setjmp(c->memory.exhausted)) return STATUS_NO_MEMORY;
    c->steps = steps;
    if (methods[method](c) == DIFFERENT) return STATUS_REFUTED;
    drop_proved_goals(c);
    return STATUS_OK;
}

/* Lists the wires that simulation never sees set, but that feed a gate or a goal that it sees
 * change. A fault that fires on few inputs is likely to hang on one of them. */
static uint32_t list_quiet_wires(claim *c, wire *found, uint32_t limit) {
    uint64_t *signature = signatures(c);
    bool *is_used = NULL;
    RESERVE(&c->memory, is_used, c->circuit.size);
    for (uint32_t n = 0; n < c->circuit.size; n++) {
        gate g = c->circuit.gates[n];
        if (has_operands(g) && signature[n] > 1)
            is_used[gate_of(g.a)] = is_used[gate_of(g.b)] = true;
    }
    for (uint32_t i = 0; i < c->circuit.goal_count; i++) {
        goal g = c->circuit.goals[i];
        is_used[gate_of(g.left)] = is_used[gate_of(g.right)] = true;
    }
    uint32_t count = 0;
    for (uint32_t n = 1; n < c->circuit.size && count < limit; n++)
        if (is_used[n] && signature[n] <= 1) found[count++] = 2 * n + (wire)signature[n];
    memory_release(&c->memory, is_used);
    memory_release(&c->memory, signature);
    return count;
}

int claim_quiet_wires(claim *c, wire *found, uint32_t *count) {
    if (setjmp(c->memory.exhausted)) return STATUS_NO_MEMORY;
    *count = list_quiet_wires(c, found, *count);
    return STATUS_OK;
}

int claim_cone(claim *c, wire root, uint32_t gates, const circuit **cone) {
    if (setjmp(c->memory.exhausted)) return STATUS_NO_MEMORY;
    bool fits = window_open(&c->memory, &c->window, &c->circuit, &(goal){.left = root}, 1,
                            (window_bounds){NULL, UINT32_MAX, gates});
    *cone = fits ? &c->window.circuit : NULL;
    return STATUS_OK;
}
