/* The places at which a target declassifies. A loop may come here millions of times, so a visit
 * only looks into a hash table. */
#include "../runtime.h"

enum { SLOT_BITS = 12, SLOTS = 1 << SLOT_BITS };

static struct {
    /* Twice the address, plus one inside CT_RUN. */
    uintptr_t key;
    size_t largest_size;
} slots[SLOTS];
static bool has_overflowed;

/* Whether the slot is this key's, now if not before. The target may have threads. */
static bool claim(size_t slot, uintptr_t key) {
    uintptr_t holder = __atomic_load_n(&slots[slot].key, __ATOMIC_RELAXED);
    if (holder == 0) holder = __sync_val_compare_and_swap(&slots[slot].key, 0, key);
    return holder == 0 || holder == key;
}

void ctaudit_note_declassified(uintptr_t place, size_t size) {
    if (has_overflowed) return;
    uintptr_t key = 2 * place + (ctaudit_run_depth > 0);
    size_t first = key * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS);
    for (size_t step = 0; step < SLOTS; step++) {
        size_t slot = (first + step) % SLOTS;
        if (!claim(slot, key)) continue;
        if (size > slots[slot].largest_size) slots[slot].largest_size = size;
        return;
    }
    has_overflowed = true;
}

void ctaudit_report_declassified(void) {
    for (size_t slot = 0; slot < SLOTS; slot++) {
        if (!slots[slot].key) continue;
        ctaudit_event_begin("declassified");
        ctaudit_event_int("address", (int64_t)(slots[slot].key / 2));
        ctaudit_event_int("in_run", (int64_t)(slots[slot].key % 2));
        ctaudit_event_int("size", (int64_t)slots[slot].largest_size);
        ctaudit_event_end();
    }
    if (!has_overflowed) ctaudit_event("all_declassified");
}
