/* What other tools' headers declare, for a project that keeps its own copy of one. */
#include "runtime.h"

#include "../include/compat/smack.h"

#define FALLBACK __attribute__((weak))

FALLBACK void ct_poison(const void *bytes, size_t size) {
    ctaudit_classify_named(bytes, size, "ct_poison()");
}

FALLBACK void ct_unpoison(const void *bytes, size_t size) {
    ctaudit_declassify_at(bytes, size, CTAUDIT_CALLER);
}

FALLBACK void crypto_declassify(void *bytes, unsigned long long size) {
    ctaudit_declassify_at(bytes, size, CTAUDIT_CALLER);
}

FALLBACK void public_in(smack_value_t value) {
    ctaudit_declassify_at(value.bytes, value.size, CTAUDIT_CALLER);
}

/* These speak of outputs, which excuse no branch or address. */
#define IGNORED(name)                         \
    FALLBACK void name(smack_value_t value) { \
        (void)value;                          \
    }

IGNORED(public_out)
IGNORED(declassified_out)
IGNORED(public_invariant)

FALLBACK void benign(void) {}
