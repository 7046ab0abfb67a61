/* One product of two secrets in GF(2^6) and in GF(2^12): log tables, against shift-and-add.
 * The table variants have no branch, so only the cache gives them away. */
#include "field.h"

#define FIELD(name, type, bits, polynomial)                                       \
    static _Alignas(64) type name##_log[1 << bits], name##_antilog[2 << bits];    \
                                                                                  \
    __attribute__((constructor)) static void name##_make_tables(void) {           \
        const unsigned order = (1 << bits) - 1;                                   \
        uint64_t power = 1;                                                       \
        for (unsigned i = 0; i < order; i++) {                                    \
            name##_log[power] = (type)i;                                          \
            name##_antilog[i] = name##_antilog[i + order] = (type)power;          \
            power = field_multiply(power, 2, bits, polynomial);                   \
        }                                                                         \
    }                                                                             \
                                                                                  \
    KERNEL uint64_t name##_look_up(const type *secret, const type *known) {       \
        uint64_t a = (secret[0] ^ known[0]) % (1 << bits);                        \
        uint64_t b = (secret[1] ^ known[1]) % (1 << bits);                        \
        uint64_t has_zero = mask_of(((a - 1) | (b - 1)) >> 63);                   \
        return name##_antilog[name##_log[a] + name##_log[b]] & ~has_zero;         \
    }                                                                             \
                                                                                  \
    KERNEL uint64_t name##_shift_and_add(const type *secret, const type *known) { \
        uint64_t a = (secret[0] ^ known[0]) % (1 << bits);                        \
        return field_multiply(a, secret[1] ^ known[1], bits, polynomial);         \
    }                                                                             \
                                                                                  \
    CALIBRATION_PAIR(name, name##_look_up, name##_shift_and_add, type, 2)

FIELD(gf64, uint8_t, 6, 0x43)
FIELD(gf4096, uint16_t, 12, 0x1053)
