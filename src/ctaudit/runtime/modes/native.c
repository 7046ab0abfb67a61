/* Runs a target as it is, to learn whether it ends, what it marks and how long it takes. */
#include "../runtime.h"

#include <stdlib.h>

enum { TIMED_RUNS = 128, TICK_BUDGET = 20 * 1000 * 1000, WATCHED_REQUESTS = 256 };

static struct {
    int64_t regions, secret_bytes, claims;
    bool claims_vary;
} seen;
static uint64_t claimed;
static uint64_t started, elapsed;
/* Set for the standard inputs, which are the same in every run and are not timed. */
static bool notes_places;

static void fill(void *bytes, size_t size, ctaudit_role role, const char *text) {
    ctaudit_input_fill(bytes, size, role, text);
    if (role != CTAUDIT_PUBLIC) seen.secret_bytes += (int64_t)size;
}

static void classify(void *bytes, size_t size, const char *text) {
    (void)bytes, (void)text;
    seen.secret_bytes += (int64_t)size;
}

static void declassify(void *bytes, size_t size, uintptr_t place) {
    (void)bytes;
    if (notes_places && place) ctaudit_note_declassified(place, size);
}

static void equal(const void *left, const void *right, size_t size) {
    if (size == 0) ctaudit_fail("ct_equal compares no bytes", "");
    if (left == right) ctaudit_fail("ct_equal compares a buffer with itself", "");
    seen.claims++;
    claimed = ctaudit_digest(ctaudit_digest(claimed, left, size), right, size);
}

static void begin(void) {
    seen.regions++;
    if (notes_places) ctaudit_ration_declassify_traps(WATCHED_REQUESTS);
    started = ctaudit_ticks();
}

static void end(void) {
    elapsed += ctaudit_ticks() - started;
    if (notes_places) ctaudit_ration_declassify_traps(WATCHED_REQUESTS);
}

static int ascending(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The middle half of the runs. Its mean resolves less than one step of the counter. */
typedef struct {
    uint64_t runs, least, mean, most;
} middle_half;

static middle_half typical_ticks(void (*run)(void)) {
    uint64_t ticks[TIMED_RUNS], deadline = ctaudit_ticks() + TICK_BUDGET, sum = 0;
    size_t count = 0;
    do {
        ctaudit_input_select((ctaudit_input){.secret_seed = count, .public_seed = ~count});
        elapsed = 0;
        run();
        ticks[count++] = elapsed;
    } while (count < TIMED_RUNS && ctaudit_ticks() < deadline);
    qsort(ticks, count, sizeof *ticks, ascending);
    size_t start = count / 4, stop = count - start;
    for (size_t i = start; i < stop; i++) sum += ticks[i];
    return (middle_half){count, ticks[start], sum / (stop - start), ticks[stop - 1]};
}

static int64_t excess(uint64_t ticks, uint64_t overhead) {
    return ticks > overhead ? (int64_t)(ticks - overhead) : 0;
}

static void run_and_compare(void) {
    static uint64_t first;
    bool is_first = seen.claims == 0;
    claimed = 0;
    ctaudit_run_target();
    if (is_first) first = claimed;
    seen.claims_vary |= claimed != first;
}

static void run_standard_inputs(void) {
    notes_places = true;
    ctaudit_ration_declassify_traps(WATCHED_REQUESTS);
    ctaudit_for_each_input(run_and_compare);
    ctaudit_ration_declassify_traps(0);
    notes_places = false;
    ctaudit_report_declassified();
}

static void drive(void) {
    ctaudit_report_crashes();
    run_standard_inputs();
    ctaudit_event_begin("seen");
    ctaudit_event_int("regions", seen.regions);
    ctaudit_event_int("secret_bytes", seen.secret_bytes);
    ctaudit_event_int("claims", seen.claims);
    ctaudit_event_int("claims_vary", seen.claims_vary);
    ctaudit_event_int("main_status", ctaudit_main_status & 0xff);
    ctaudit_event_end();
    if (ctaudit_has_seccomp_filter || ctaudit_target_style() == CTAUDIT_WHOLE) return;

    middle_half ticks = typical_ticks(ctaudit_run_target);
    uint64_t overhead = typical_ticks(ctaudit_run_nothing).mean;
    ctaudit_event_begin("timed");
    ctaudit_event_int("runs", (int64_t)ticks.runs);
    ctaudit_event_int("least", excess(ticks.least, overhead));
    ctaudit_event_int("ticks", excess(ticks.mean, overhead));
    ctaudit_event_int("most", excess(ticks.most, overhead));
    ctaudit_event_end();
}

CTAUDIT_MODE(.name = "native", .drive = drive, .fill = fill, .classify = classify,
             .declassify = declassify, .equal = equal, .begin = begin, .end = end,
             .retire_declassify_traps = true)
