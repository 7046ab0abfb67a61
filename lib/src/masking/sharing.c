/* From plain values to shares and back. */
#include "arguments.h"

int char2_masked_share(void *masked, const void *value, size_t size, size_t shares,
                       const char2_random_source *random) {
    if (!value || !can_mask(masked, shares, random) || size > SIZE_MAX / CHAR2_MAX_SHARES)
        return -1;
    uint8_t *const bytes = masked;
    random->fill(random->context, bytes + size, (shares - 1) * size);
    for (size_t k = 0; k < size; k++) {
        uint8_t sum = ((const uint8_t *)value)[k];
        for (size_t i = 1; i < shares; i++) sum ^= bytes[i * size + k];
        bytes[k] = sum;
    }
    return 0;
}

int char2_masked_recombine(void *value, const void *masked, size_t size, size_t shares) {
    if (!value || !masked || !is_share_count(shares)) return -1;
    for (size_t k = 0; k < size; k++) {
        uint8_t sum = 0;
        for (size_t i = 0; i < shares; i++) sum ^= ((const uint8_t *)masked)[i * size + k];
        ((uint8_t *)value)[k] = sum;
    }
    return 0;
}
