/* Evaluates circuits on many inputs at once. */
#include "claim.h"

/* A witness byte that by_simulation_near_witness may choose. */
enum { FREE_BIT = 2 };

WIDEST_VECTORS static void evaluate(const circuit *part, const lanes *inputs, lanes *values) {
    const gate *gates = part->gates;
    values[0] = (lanes){0};
    for (uint32_t n = 1, size = part->size; n < size; n++) {
        gate g = gates[n];
        if (g.kind == GATE_INPUT)
            values[n] = inputs[g.a];
        else
            values[n] = GATE_VALUE(g, values[gate_of(g.a)], values[gate_of(g.b)]);
    }
}

void reserve_blocks(claim *c, const circuit *part) {
    RESERVE(&c->memory, c->inputs, part->input_count);
    RESERVE(&c->memory, c->example, part->input_count);
    RESERVE(&c->memory, c->values, part->size);
}

void evaluate_block(claim *c, const circuit *part) {
    evaluate(part, c->inputs, c->values);
    c->steps -= part->size;
}

bool differs_on_inputs(claim *c, const circuit *part) {
    evaluate_block(c, part);
    for (uint32_t i = 0; i < part->goal_count; i++) {
        lanes difference = DIFFERENCE(c->values, part->goals[i]);
        for (int w = 0; w < BLOCK_WORDS; w++) {
            if (!difference[w]) continue;
            int bit = __builtin_ctzll(difference[w]);
            for (uint32_t j = 0; j < part->input_count; j++)
                c->example[j] = c->inputs[j][w] >> bit & 1;
            return true;
        }
    }
    return false;
}

static uint64_t noise(uint64_t stream, uint64_t position) {
    return scramble(scramble(stream + 1) + position);
}

bool differs_at_random(claim *c, const circuit *part) {
    reserve_blocks(c, part);
    for (uint32_t i = 0; i < part->input_count; i++)
        for (int w = 0; w < BLOCK_WORDS; w++) c->inputs[i][w] = noise(w, i);
    return differs_on_inputs(c, part);
}

/* Each bit is set with probability 2^-halvings. */
static uint64_t sparse(uint64_t stream, uint64_t position, uint32_t halvings) {
    uint64_t bits = UINT64_MAX;
    for (uint64_t i = 1; i <= halvings; i++) bits &= noise(stream + (i << 32), position);
    return bits;
}

/* Integers of `width` bits: half are random, and in the rest only the end bits may stand out. */
static uint64_t edges(uint64_t stream, place p, uint32_t width) {
    uint64_t integer = (uint64_t)p.buffer << 32 | p.offset / width;
    uint64_t is_random = sparse(stream, integer, 1), body = noise(stream, integer);
    uint64_t own = noise(~stream, (uint64_t)p.buffer << 32 | p.offset);
    bool is_end = p.offset % width == 0 || p.offset % width == width - 1;
    return is_end ? own : (own & is_random) | (body & ~is_random);
}

static uint64_t pattern(const claim *c, uint32_t input, uint32_t round, uint32_t w) {
    uint64_t stream = round * BLOCK_WORDS + w;
    place p = c->places[input];
    switch (round) {
    case 1:
        return sparse(stream, input, 2 + 3 * w) & ~(uint64_t)1;
    case 2:
        return ~sparse(stream, input, 2 + 3 * w) | 1;
    case 3:
    case 4:
        return edges(stream, p, 8U << w);
    case 5: /* Buffers that are equal, or nearly so. */
        return noise(stream, p.offset) ^ (w ? sparse(stream, input, 3 * w) : 0);
    default:
        return noise(stream, input);
    }
}

static void load_patterns(claim *c, uint32_t round, const uint8_t *fixed) {
    reserve_blocks(c, &c->circuit);
    for (uint32_t n = 0; n < c->circuit.size; n++) {
        gate g = c->circuit.gates[n];
        if (g.kind != GATE_INPUT) continue;
        bool is_free = !fixed || fixed[g.b] == FREE_BIT;
        for (uint32_t w = 0; w < BLOCK_WORDS; w++)
            c->inputs[g.a][w] = is_free ? pattern(c, g.b, round, w) : -(uint64_t)fixed[g.b];
    }
}

outcome by_simulation(claim *c) {
    for (uint32_t round = 0; round < PATTERN_ROUNDS && c->steps > 0; round++) {
        load_patterns(c, round, NULL);
        if (differs_on_inputs(c, &c->circuit)) return refute(c, &c->circuit);
    }
    return UNDECIDED;
}

outcome by_simulation_near_witness(claim *c) {
    load_patterns(c, 0, c->witness);
    return differs_on_inputs(c, &c->circuit) ? refute(c, &c->circuit) : UNDECIDED;
}

uint64_t *signatures(claim *c) {
    uint64_t *signature = NULL;
    RESERVE(&c->memory, signature, c->circuit.size);
    for (uint32_t round = 0; round < PATTERN_ROUNDS; round++) {
        load_patterns(c, round, NULL);
        evaluate(&c->circuit, c->inputs, c->values);
        for (uint32_t n = 0; n < c->circuit.size; n++) {
            uint64_t first = (round ? signature[n] : c->values[n][0]) & 1;
            uint64_t hash = signature[n] >> 1;
            for (int w = 0; w < BLOCK_WORDS; w++) {
                hash = (hash ^ c->values[n][w] ^ -first) * 0x9e3779b97f4a7c15;
                hash ^= hash >> 32;
            }
            signature[n] = hash << 1 | first;
        }
    }
    return signature;
}
