/* What every masked function checks first. */
#ifndef CHAR2_MASKING_ARGUMENTS_H
#define CHAR2_MASKING_ARGUMENTS_H

#include "char2/masking.h"

static inline int is_share_count(size_t shares) {
    return shares >= CHAR2_MIN_SHARES && shares <= CHAR2_MAX_SHARES;
}

static inline int can_mask(const void *masked, size_t shares, const char2_random_source *random) {
    return masked && is_share_count(shares) && random && random->fill;
}

#endif
