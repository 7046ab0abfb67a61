/* The secret key: a version byte, then u0, the steps, the starts and z, each element in two bytes
 * with the low one first. */
#include "scheme.h"

enum { VERSION = 1 };

static uint8_t *pack(uint8_t *bytes, const uint16_t *elements, size_t count) {
    for (size_t i = 0; i < count; i++) {
        *bytes++ = (uint8_t)elements[i];
        *bytes++ = (uint8_t)(elements[i] >> 8);
    }
    return bytes;
}

void char2_dags_pack_secret(const dags *p, uint8_t *sk, const dags_secret *secret) {
    *sk++ = VERSION;
    sk = pack(sk, &secret->u0, 1);
    sk = pack(sk, secret->steps, p->block_bits);
    sk = pack(sk, secret->starts, p->blocks);
    pack(sk, secret->z, p->blocks);
}

typedef struct {
    const uint8_t *next;
    unsigned stray;
} reader;

static void unpack(const dags *p, reader *r, uint16_t *elements, size_t count) {
    for (size_t i = 0; i < count; i++, r->next += 2) {
        const unsigned stored = r->next[0] | (unsigned)r->next[1] << 8;
        r->stray |= stored >> 2 * p->bits;
        elements[i] = p->field->from_tower((uint16_t)stored);
    }
}

uint64_t char2_dags_expand_secret(const dags *p, dags_code *code, const uint8_t *sk) {
    reader r = {sk + 1, sk[0] ^ (unsigned)VERSION};
    uint16_t steps[MAX_BLOCK_BITS];
    unpack(p, &r, &code->u0, 1);
    unpack(p, &r, steps, p->block_bits);
    for (uint16_t *block = code->v; block < code->v + p->n; block += p->s) {
        unpack(p, &r, block, 1);
        for (size_t bit = 0, done = 1; bit < p->block_bits; bit++, done *= 2)
            for (size_t i = 0; i < done; i++) block[done + i] = block[i] ^ steps[bit];
    }
    unpack(p, &r, code->z, p->blocks);
    return equal_mask(r.stray, 0);
}
