/* Runs a target's claims again and again in one process, on a stack and a heap that are not zeros.
 * A proof sees one call and one content of that memory, so this is its second opinion. */
#include "../runtime.h"

#include <malloc.h>
#include <string.h>
#include <unistd.h>

enum { DIRTY_WORDS = 1 << 15 };

static uint64_t dirt;

static void equal(const void *left, const void *right, size_t size) {
    if (memcmp(left, right, size) == 0) return;
    ctaudit_event("unequal");
    _exit(0);
}

__attribute__((noinline)) static void dirty_stack(void) {
    volatile uint64_t words[DIRTY_WORDS];
    for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = ctaudit_next_random(&dirt);
}

static void run_on_dirt(void) {
    mallopt(M_PERTURB, 1 + (int)(ctaudit_next_random(&dirt) % 254));
    dirty_stack();
    ctaudit_run_target();
}

static void drive(void) {
    ctaudit_report_crashes();
    ctaudit_for_each_input(run_on_dirt);
}

CTAUDIT_MODE(.name = "claims", .drive = drive, .equal = equal, .retire_declassify_traps = true)
