/* A cipher equals its definition in spec/. */
#include "stand_ins.h"
#include "variants.h"

static spec_shark plain;

/* One block, for every key: the key schedule is part of each claim. */
#define CIPHER(bits, direction, suffix, cpu)                           \
    CT_TARGET_EACH(shark##bits##_##direction##suffix, rounds, 6, 8) {  \
        static uint8_t bytes[CHAR2_SHARK_KEY_BYTES], fast[bits / 8];   \
        static char2_shark##bits##_key key;                            \
        NEEDS_##cpu;                                                   \
        ct_secret(bytes, sizeof bytes);                                \
        ct_secret(block, sizeof fast);                                 \
        char2_shark##bits##_init(&key, bytes, (unsigned)rounds);       \
        char2_shark##bits##_##direction##suffix(&key, fast, block, 1); \
        spec_shark_init(&plain, sizeof fast, (int)rounds, bytes);      \
        spec_shark_##direction(&plain, block);                         \
        ct_equal(fast, block, sizeof fast);                            \
    }
