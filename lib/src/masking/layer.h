/* Runs a circuit on masked words, and defines the layers with the names LAYER(box).
 * Beside what gadgets.h needs, the including file defines the type `lanes` of a word of the state,
 * the type `unit` that the public functions point to, and PAIRED: whether two fit in a `word`.
 *
 * Every AND refreshes its first operand. It is then probe-isolating (PINI; Cassiers and Standaert,
 * "Trivially and Efficiently Composing Masked Gadgets"), as is all that keeps share numbers apart,
 * packing included. Any composition of such gadgets is secure. */
#include "circuits.h"
#include "gadgets.h"

enum { HALF = 16 };

typedef struct {
    word left[CHAR2_MAX_SHARES], right[CHAR2_MAX_SHARES], product[CHAR2_MAX_SHARES];
    word random[2 * MAX_PAIRS];
} scratch;

CHAR2_INLINE WORD_TARGET void wipe_scratch(scratch *s, size_t shares) {
    char2_wipe(s, offsetof(scratch, random) + 2 * pairs_of(shares) * sizeof(word));
}

/* Share i of a slot is slots[i * count + slot], so that a run of XORs stays within one share. */
CHAR2_INLINE WORD_TARGET void run_xors(lanes *slots, const gate *gates, size_t count) {
    for (const gate *g = gates; g < gates + count; g++)
        slots[g->result] = (lanes)sealed(sealed(slots[g->left]) ^ slots[g->right]);
}

/* `count` is 1, or 2 if PAIRED. */
CHAR2_INLINE WORD_TARGET void run_ands(const circuit *c, lanes *slots, const gate *g, size_t count,
                                       scratch *s, size_t shares,
                                       const char2_random_source *random) {
    random->fill(random->context, s->random, 2 * pairs_of(shares) * sizeof(word));
    for (size_t i = 0; i < shares; i++) {
        const lanes *const share = slots + i * c->slots;
        word left = share[g[0].left], right = share[g[0].right];
        if (count == 2) {
            left |= (word)share[g[1].left] << HALF;
            right |= (word)share[g[1].right] << HALF;
        }
        s->left[i] = sealed(left);
        s->right[i] = sealed(right);
    }
    refresh(s->left, s->random, shares);
    isw_and(s->product, s->left, s->right, s->random + pairs_of(shares), shares);
    for (size_t i = 0; i < shares; i++) {
        lanes *const share = slots + i * c->slots;
        const word product = sealed(s->product[i]);
        share[g[0].result] = (lanes)product;
        if (count == 2) share[g[1].result] = (lanes)(product >> HALF);
    }
}

static WORD_TARGET int run_circuit(const circuit *c, lanes *slots, lanes *state, size_t shares,
                                   const char2_random_source *random) {
    if (!can_mask(state, shares, random)) return -1;
    const word zero = {0};
    scratch s;
    for (size_t i = 0; i < shares; i++) {
        for (size_t bit = 0; bit < c->bits; bit++)
            slots[i * c->slots + bit] = (lanes)sealed(state[bit * shares + i]);
        slots[i * c->slots + c->bits] = (lanes)(i == 0 ? ~zero : zero);
    }
    const gate *next = c->gates;
    for (const stage *now = c->stages; now < c->stages + c->stage_count; now++) {
        for (size_t i = 0; i < shares; i++) run_xors(slots + i * c->slots, next, now->xors);
        next += now->xors;
        const size_t together = PAIRED && now->ands == 2 ? 2 : 1;
        for (size_t done = 0; done < now->ands; done += together, next += together)
            run_ands(c, slots, next, together, &s, shares, random);
    }
    for (size_t i = 0; i < shares; i++)
        for (size_t bit = 0; bit < c->bits; bit++)
            state[bit * shares + i] = (lanes)sealed(slots[i * c->slots + c->outputs[bit]]);
    char2_wipe(slots, shares * c->slots * sizeof *slots);
    wipe_scratch(&s, shares);
    return 0;
}

#define DEFINE_LAYER(box, slot_count)                                                            \
    WORD_TARGET int LAYER(box)(unit * state, size_t shares, const char2_random_source *random) { \
        lanes slots[slot_count * CHAR2_MAX_SHARES];                                              \
        return run_circuit(&char2_circuit_##box, slots, (lanes *)state, shares, random);         \
    }

DEFINE_LAYER(present, PRESENT_SLOTS)
DEFINE_LAYER(icepole, ICEPOLE_SLOTS)
DEFINE_LAYER(aes, AES_SLOTS)
DEFINE_LAYER(khazad, KHAZAD_SLOTS)

WORD_TARGET int LAYER(serpent)(unit *state, unsigned box, size_t shares,
                               const char2_random_source *random) {
    lanes slots[SERPENT_SLOTS * CHAR2_MAX_SHARES];
    if (box >= 8) return -1;
    return run_circuit(&char2_circuits_serpent[box], slots, (lanes *)state, shares, random);
}
