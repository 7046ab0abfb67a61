/* What tells one set from another, and the sizes that follow from it. All of it is public. */
#ifndef CHAR2_HFE_PARAMETERS_H
#define CHAR2_HFE_PARAMETERS_H

#include "char2/hfe.h"

/* Bounds over all the sets. */
enum {
    HFE_MAX_VARIABLES = 576,
    HFE_MAX_ROUNDS = 4,
    HFE_MAX_POWERS = 10,
    HFE_MAX_DIGEST_BYTES = 64,
    HFE_MAX_SECRET_KEY_BYTES = 32
};

enum { GUI_SALT_BYTES = 16 };

/* The procedure for hashing and signing. QUARTZ and DualModeMS use GeMSS's. */
typedef enum { HFE_GEMSS, HFE_GUI } hfe_family;

typedef struct {
    hfe_family family;
    unsigned level;           /* Bits in the secret key, and half the bits in a digest. */
    unsigned n;               /* The field is GF(2^n). */
    unsigned degree;          /* Of the central map: one more than a power of two. */
    unsigned minus;           /* Equations that the public key leaves out. */
    unsigned vinegar;         /* Variables beyond the field's n. */
    unsigned rounds;          /* Of the Feistel-Patarin chain. */
    unsigned middle_terms[3]; /* The modulus's exponents between n and 0: one or three. */
} hfe_parameters;

extern const hfe_parameters char2_hfe_parameters[CHAR2_HFE_SET_COUNT];

static inline size_t hfe_equations(const hfe_parameters *p) {
    return p->n - p->minus;
}

static inline size_t hfe_variables(const hfe_parameters *p) {
    return p->n + p->vinegar;
}

/* The bits that each round adds to the signature. */
static inline size_t hfe_tail_bits(const hfe_parameters *p) {
    return p->minus + p->vinegar;
}

static inline size_t hfe_secret_key_bytes(const hfe_parameters *p) {
    return p->level / 8;
}

static inline size_t hfe_digest_bytes(const hfe_parameters *p) {
    return p->level / 4;
}

#endif
