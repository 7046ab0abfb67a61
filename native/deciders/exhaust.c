/* Evaluates a circuit on all of its inputs. Unlike simulation, this keeps no gate's value after its
 * last use, so that several blocks of every live value fit in the cache. */
#include "claim.h"

enum { ROW_BLOCKS = 4, ROW_WORDS = ROW_BLOCKS * BLOCK_WORDS, ROW_BITS = 64 * ROW_WORDS };

typedef struct {
    lanes blocks[ROW_BLOCKS];
} row;

/* A gate whose wires name rows. Row 0 is zero, and the inputs come next. */
typedef struct {
    gate gate;
    uint32_t result;
} step;

typedef struct schedule {
    step *steps;
    row *rows;
    /* For each gate. */
    wire *row_of;
    uint32_t *last_use;
    uint32_t *free_rows, step_count;
} schedule;

static void find_last_uses(uint32_t *last_use, const circuit *part) {
    for (uint32_t n = 0; n < part->size; n++) {
        gate g = part->gates[n];
        last_use[n] = UINT32_MAX;
        if (has_operands(g)) last_use[gate_of(g.a)] = last_use[gate_of(g.b)] = n;
    }
    for (uint32_t n = 0; n < part->size; n++)
        if (!has_operands(part->gates[n])) last_use[n] = UINT32_MAX;
    for (uint32_t i = 0; i < part->goal_count; i++)
        last_use[gate_of(part->goals[i].left)] = last_use[gate_of(part->goals[i].right)] =
            UINT32_MAX;
}

static schedule *plan(claim *c, const circuit *part) {
    memory *m = &c->memory;
    schedule *s = RESERVE(m, c->schedule, 1);
    RESERVE(m, s->steps, part->size);
    RESERVE(m, s->row_of, part->size);
    RESERVE(m, s->last_use, part->size);
    RESERVE(m, s->free_rows, part->size);
    find_last_uses(s->last_use, part);
    uint32_t row_count = 1 + part->input_count, free_count = 0;
    s->step_count = 0;
    for (uint32_t n = 1; n < part->size; n++) {
        gate g = part->gates[n];
        if (g.kind == GATE_INPUT) {
            s->row_of[n] = 2 * (1 + g.a);
            continue;
        }
        gate on_rows = {g.kind, mapped(s->row_of, g.a), mapped(s->row_of, g.b)};
        if (s->last_use[gate_of(g.a)] == n) s->free_rows[free_count++] = gate_of(on_rows.a);
        if (s->last_use[gate_of(g.b)] == n) s->free_rows[free_count++] = gate_of(on_rows.b);
        uint32_t result = free_count ? s->free_rows[--free_count] : row_count++;
        s->row_of[n] = 2 * result;
        s->steps[s->step_count++] = (step){on_rows, result};
    }
    RESERVE(m, s->rows, row_count);
    return s;
}

WIDEST_VECTORS static void run_steps(const step *steps, uint32_t count, row *rows) {
    for (uint32_t n = 0; n < count; n++) {
        gate g = steps[n].gate;
        const lanes *x = rows[gate_of(g.a)].blocks, *y = rows[gate_of(g.b)].blocks;
        lanes *result = rows[steps[n].result].blocks;
#pragma GCC unroll 4
        for (int i = 0; i < ROW_BLOCKS; i++) result[i] = GATE_VALUE(g, x[i], y[i]);
    }
}

static uint64_t word_of(const schedule *s, wire w, uint32_t at) {
    const row *r = &s->rows[gate_of(s->row_of[gate_of(w)])];
    return r->blocks[at / BLOCK_WORDS][at % BLOCK_WORDS] ^ MASK(is_negated(w));
}

/* Bit j of a row belongs to the input whose bits spell first + j. */
static void set_inputs(schedule *s, uint32_t count, uint64_t first) {
    static const uint64_t within_word[6] = {0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc,
                                            0xf0f0f0f0f0f0f0f0, 0xff00ff00ff00ff00,
                                            0xffff0000ffff0000, 0xffffffff00000000};
    for (uint32_t i = 0; i < count; i++) {
        bool is_unchanged = first && !((first ^ (first - ROW_BITS)) >> i & 1);
        for (uint64_t w = 0; w < ROW_WORDS && !is_unchanged; w++)
            s->rows[1 + i].blocks[w / BLOCK_WORDS][w % BLOCK_WORDS] =
                i < 6 ? within_word[i] : -((first + 64 * w) >> i & 1);
    }
}

outcome compare_truth_tables(claim *c, const circuit *part) {
    schedule *s = plan(c, part);
    c->steps -= truth_table_cost(part);
    for (uint64_t first = 0; first >> part->input_count == 0; first += ROW_BITS) {
        set_inputs(s, part->input_count, first);
        run_steps(s->steps, s->step_count, s->rows);
        for (uint32_t i = 0; i < part->goal_count; i++) {
            for (uint32_t w = 0; w < ROW_WORDS; w++) {
                goal g = part->goals[i];
                uint64_t difference = word_of(s, g.left, w) ^ word_of(s, g.right, w);
                if (!difference) continue;
                uint64_t input = first + 64 * w + __builtin_ctzll(difference);
                RESERVE(&c->memory, c->example, part->input_count);
                for (uint32_t j = 0; j < part->input_count; j++) c->example[j] = input >> j & 1;
                return DIFFERENT;
            }
        }
    }
    return EQUAL;
}
