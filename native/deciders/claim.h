/* A claim that is being decided, and the methods that work on it. */
#ifndef CLAIM_H
#define CLAIM_H

#include "circuit.h"

/* One bit for each of 256 inputs that are evaluated together. */
enum { BLOCK_WORDS = 4, BLOCK_BITS = 64 * BLOCK_WORDS };
typedef uint64_t lanes __attribute__((vector_size(8 * BLOCK_WORDS)));

#if defined(__x86_64__) && defined(__GLIBC__)
#define WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

/* A gate's block, from those of its operands' gates. It selects by masks because branches would be
 * mispredicted. XOR gates have no negated operands, and x ^ y is (x & y) ^ (x | y). */
#define MASK(condition) (-(uint64_t)(condition))
#define GATE_VALUE(g, x, y)                                                \
    ((((x) ^ MASK(is_negated((g).a))) & ((y) ^ MASK(is_negated((g).b)))) ^ \
     (((x) | (y)) & MASK((g).kind == GATE_XOR)))

#define DIFFERENCE(values, g)                                     \
    ((values)[gate_of((g).left)] ^ (values)[gate_of((g).right)] ^ \
     MASK(is_negated((g).left ^ (g).right)))

/* Which buffer an input bit is in, and where. */
typedef struct {
    uint32_t buffer, offset;
} place;

typedef enum { UNDECIDED, EQUAL, DIFFERENT } outcome;

struct claim {
    circuit circuit;
    uint8_t *witness;
    place *places;
    uint32_t place_count;
    /* What the running method may still spend: about one for each gate or term that it visits. */
    int64_t steps;
    memory memory;

    /* Scratch space. `example` is like `witness`, for the circuit that was last found to differ. */
    window window;
    lanes *inputs, *values;
    uint8_t *example;
    struct polynomials *polynomials;
    struct schedule *schedule;
};

/* claim.c */
void keep_open_goals(claim *c, const circuit *from);
/* Takes the example, found on this part of the claim's circuit, as the witness. */
outcome refute(claim *c, const circuit *part);

/* blast.c */
void blast(claim *c, const uint32_t *program, size_t length);

/* simulation.c */
enum { PATTERN_ROUNDS = 16 };
void reserve_blocks(claim *c, const circuit *part);
/* Fills `values` from `inputs`. */
void evaluate_block(claim *c, const circuit *part);
/* The same. If some goal fails, returns true and sets the example. */
bool differs_on_inputs(claim *c, const circuit *part);
bool differs_at_random(claim *c, const circuit *part);
/* For each gate, a hash of its values that ignores negation, and is zero if they are all the same.
 * The lowest bit is instead the gate's first value. The caller releases the array. */
uint64_t *signatures(claim *c);

/* Each of these decides all the goals of a part, and sets the example if they differ. */
outcome compare_truth_tables(claim *c, const circuit *part);
outcome compare_polynomials(claim *c, circuit *part, uint64_t largest_product);

static inline int64_t truth_table_cost(const circuit *part) {
    return (((int64_t)1 << part->input_count) + BLOCK_BITS - 1) / BLOCK_BITS * part->size;
}

/* The methods. Each marks the goals that it proves, or sets the witness and returns DIFFERENT. */
outcome by_simulation(claim *c);
outcome by_simulation_near_witness(claim *c);
outcome by_truth_table(claim *c);
outcome by_degree(claim *c);
outcome by_anf(claim *c);
outcome by_shallow_anf(claim *c);
outcome by_cuts(claim *c);

#endif
