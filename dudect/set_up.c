/* Constant-time kernels whose surroundings depend on the class, and leave their trace in the caches
 * and predictors that CT_RUN then uses. None of them may be reported. */
#include "pair.h"

#include <string.h>

enum { ENTRIES = 1024 };

static volatile uint32_t table[ENTRIES];
static uint8_t scratch[1 << 16];

static __attribute__((noinline)) uint64_t scan(uint64_t wanted, size_t count) {
    uint64_t entry = 0;
    for (size_t i = 0; i < count; i++)
        entry |= table[16 * i % ENTRIES] & mask_of(((i ^ wanted) - 1) >> 63);
    return entry;
}

static void run_scan(uint8_t key) {
    uint64_t entry = 0;
    CT_RUN(entry = scan(key, ENTRIES / 16));
    ct_output(&entry, sizeof entry);
}

/* Set-up indexes the kernel's table by the key, and trains the kernel's loop on it. */
REPEATED_TARGET(after_leaky_key_schedule) {
    uint8_t key[16];
    ct_secret(key, sizeof key);
    for (size_t i = 0; i < sizeof key; i++) table[4 * key[i]] += scan(i, key[i] % 32) + 1;
    run_scan(key[0]);
}

/* One class sweeps the first-level cache. */
REPEATED_TARGET(after_class_dependent_work) {
    uint8_t key = 0;
    if (ct_class()) {
        ct_secret(&key, sizeof key);
        memset(scratch, key, sizeof scratch);
        ct_output(scratch, sizeof scratch);
    }
    ct_classify(&key, sizeof key);
    run_scan(key);
}

/* What follows one CT_RUN comes before the next, which in a pair has the other class. */
REPEATED_TARGET(before_leaky_check) {
    uint8_t key = 0;
    ct_secret(&key, sizeof key);
    run_scan(key);
    memset(scratch, 1, 256 * (size_t)key);
    table[0] = scan(0, key);
    ct_output(scratch, sizeof scratch);
}
