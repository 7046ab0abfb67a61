/* Encapsulation, and decapsulation by deriving it again. */
#include "../hash/kangaroo_twelve.h"
#include "scheme.h"

static void hash(uint8_t *out, size_t size, const uint8_t in[MESSAGE]) {
    static const uint8_t custom[] = {'D', 'A', 'G', 's'};
    char2_kangaroo_twelve(out, size, in, MESSAGE, custom, sizeof custom);
}

/* All that a message determines. The first MESSAGE symbols of its padding also end the ciphertext.
 */
typedef struct {
    uint8_t plain[MAX_K], errors[MAX_N];
} derived;

static void derive(const dags *p, derived *d, uint8_t *ss, const uint8_t m[MESSAGE]) {
    uint8_t *const last = d->plain + p->k - MESSAGE, bytes[MAX_N];
    hash(d->plain, p->k, m);
    for (size_t i = 0; i < p->k; i++) d->plain[i] &= symbol_mask(p);
    hash(bytes, p->n, last);
    char2_dags_sample_errors(p, d->errors, bytes);
    memcpy(last, m, MESSAGE);
    hash(ss, p->shared_secret_bytes, m);
}

void char2_dags_encapsulate(const dags *p, uint8_t *ct, uint8_t *ss, const uint8_t *pk,
                            const uint8_t *seed) {
    uint8_t m[MESSAGE];
    derived d;
    for (size_t i = 0; i < MESSAGE; i++) m[i] = seed[i] & symbol_mask(p);
    derive(p, &d, ss, m);
    memcpy(ct, d.plain, p->k);
    char2_dags_encode(p, ct, pk);
    add_symbols(ct, d.errors, p->n, UINT64_MAX);
    memcpy(ct + p->n, d.plain, MESSAGE);
}

/* If the decoder's errors are the derived ones, its locator has w roots in the code. The corrected
 * word is then a codeword, and so the very one that its first k symbols encode to. */
uint64_t char2_dags_decapsulate(const dags *p, uint8_t *ss, const uint8_t *ct, const uint8_t *sk) {
    uint16_t errors[MAX_N];
    uint8_t m[MESSAGE];
    dags_code code;
    derived d;
    uint64_t valid = char2_dags_expand_secret(p, &code, sk), differences = 0;
    valid &= char2_dags_decode(p, errors, &code, ct);
    for (size_t i = 0, j = p->k - MESSAGE; i < MESSAGE; i++, j++)
        m[i] = (ct[j] ^ errors[j]) & symbol_mask(p);
    derive(p, &d, ss, m);

    for (size_t j = 0; j < p->n; j++) differences |= (errors[j] ^ d.errors[j]) | ct[j] >> p->bits;
    for (size_t j = 0; j < p->k; j++) differences |= ct[j] ^ d.errors[j] ^ d.plain[j];
    for (size_t i = 0; i < MESSAGE; i++) differences |= ct[p->n + i] ^ d.plain[i];
    valid &= equal_mask(differences, 0);
    for (size_t i = 0; i < p->shared_secret_bytes; i++) ss[i] &= (uint8_t)valid;
    return valid;
}
