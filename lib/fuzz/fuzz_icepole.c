/* ICEPOLE opens what the specification sealed, whole or in pieces, and nothing else. */
#include "../tests/icepole_support.h"
#include "input.h"

enum { MOST_SEGMENTS = 4 };

static void draw_example(example *e, const cipher *c) {
    const size_t bound = 3 * c->streams * c->spec->block + 2;
    *e = (example){.cipher = c};
    e->ad_size = draw_below(bound);
    e->size = draw_below(bound);
    draw_bytes(e->key, c->spec->key);
    draw_bytes(e->nonce, c->spec->nonce);
    draw_bytes(e->nsec, c->spec->nsec);
    draw_bytes(e->message, e->size);
    draw_bytes(e->ad, e->ad_size);
}

/* Any one of these makes a forgery. */
static void forge(example *e) {
    const spec_icepole_variant *spec = e->cipher->spec;
    const size_t kind = draw_below(6);
    if (kind == 0)
        damage(e->key, spec->key);
    else if (kind == 1)
        damage(e->nonce, spec->nonce);
    else if (kind == 2 && e->ad_size)
        damage(e->ad, e->ad_size);
    else if (kind == 3)
        e->ad_size = (e->ad_size + 1 + draw_below(MAX_INPUT - 1)) % MAX_INPUT;
    else if (kind == 4)
        e->sealed_size = (e->sealed_size + 1 + draw_below(MAX_INPUT - 1)) % MAX_INPUT;
    else
        damage(e->sealed, e->sealed_size);
}

/* Takes one segment in pieces of any size. Its plaintext is compared only if its tag is right. */
static int open_segment(char2_icepole *context, const spec_icepole_segment *part, const uint8_t *c,
                        int is_last) {
    uint8_t *text = exact_copy(c, part->message_size);
    for (size_t at = 0, piece; at < part->ad_size; at += piece) {
        piece = 1 + draw_below(part->ad_size - at);
        CHECK(char2_icepole_ad(context, part->ad + at, piece) == 0, "at %zu", at);
    }
    for (size_t at = 0, piece; at < part->message_size; at += piece) {
        piece = 1 + draw_below(part->message_size - at);
        CHECK(char2_icepole_decrypt_update(context, text + at, text + at, piece) == 0, "%zu", at);
    }
    const uint8_t *tag = c + part->message_size;
    const int result = is_last ? char2_icepole_decrypt_final(context, tag)
                               : char2_icepole_decrypt_segment(context, tag);
    CHECK(result != 0 || same(text, part->message, part->message_size), "a wrong plaintext");
    free(text);
    return result;
}

/* Every segment that ends within the first `intact` bytes must pass, and no other. */
static void check_in_pieces(const example *e, const spec_icepole_segment *parts, size_t count,
                            size_t intact) {
    char2_icepole context;
    uint8_t nsec[sizeof e->nsec];
    size_t at = e->cipher->spec->nsec;
    CHECK(!char2_icepole_decrypt_init(&context, e->cipher->id, nsec, e->sealed, e->nonce, e->key),
          WHICH(e));
    CHECK(intact < at || same(nsec, e->nsec, at), WHICH(e));
    for (size_t i = 0; i < count; i++) {
        const int result = open_segment(&context, &parts[i], e->sealed + at, i + 1 == count);
        at += parts[i].message_size + TAG;
        CHECK(result == (at <= intact ? 0 : CHAR2_ICEPOLE_REJECTED), WHICH(e));
    }
    CHECK(is_zero(&context, sizeof context), WHICH(e));
}

static void try_message(example *e) {
    const size_t overhead = e->cipher->spec->nsec + TAG;
    seal_by_spec(e);
    check_one_shot(e);
    forge(e);
    check_rejected(e, e->sealed_size);
    if (e->cipher->streams > 1 || e->sealed_size < overhead) return;
    const spec_icepole_segment whole = {e->ad, e->message, e->ad_size, e->sealed_size - overhead};
    check_in_pieces(e, &whole, 1, 0);
}

static void try_segments(example *e) {
    spec_icepole_segment parts[MOST_SEGMENTS];
    const size_t count = 1 + draw_below(MOST_SEGMENTS);
    size_t size = e->cipher->spec->nsec;
    for (size_t i = 0; i < count; i++) {
        parts[i] = (spec_icepole_segment){.ad = e->ad + i, .message = e->message + i};
        parts[i].ad_size = draw_below(e->ad_size + 1);
        parts[i].message_size = draw_below(e->size + 1);
        size += parts[i].message_size + TAG;
    }
    spec_icepole_encrypt(e->cipher->spec, e->sealed, parts, count, e->nsec, e->nonce, e->key);
    check_in_pieces(e, parts, count, size);
    const size_t intact = draw_below(size);
    e->sealed[intact] ^= draw_difference();
    check_in_pieces(e, parts, count, intact);
}

void try_case(void) {
    const cipher *c = &ciphers[draw_below(COUNT_OF(ciphers))];
    const int has_segments = c->streams == 1 && draw_below(2);
    example e;
    draw_example(&e, c);
    (has_segments ? try_segments : try_message)(&e);
}
