/* Marks secrets for a taint tracker, and tells alarms in CT_RUN from those in set-up. */
#include "shadow.h"

#include <string.h>

enum { EVERY_SECRET = -1, MAX_NAMES = 64 };

static const ctaudit_tracker *tracker;
static int64_t only;
static bool watch_run, watch_setup;
static const char *names[MAX_NAMES];
static size_t name_count;

/* An alarm in set-up may mean lost taint, unless ct_classify comes between it and CT_RUN. */
static uint64_t alarms_in_run, alarms_unrepaired, count_at_begin, count_accounted;

static int64_t number_of(const char *text) {
    for (size_t i = 0; i < name_count; i++)
        if (strcmp(names[i], text) == 0) return (int64_t)i;
    if (name_count == MAX_NAMES) return MAX_NAMES - 1;
    ctaudit_event_begin("secret");
    ctaudit_event_text("name", name_count == MAX_NAMES - 1 ? "(others)" : text);
    ctaudit_event_end();
    names[name_count] = text;
    return (int64_t)name_count++;
}

static bool is_selected(const char *text) {
    return number_of(text) == only || only == EVERY_SECRET;
}

void ctaudit_shadow_fill(void *bytes, size_t size, ctaudit_role role, const char *text) {
    ctaudit_input_fill(bytes, size, role, text);
    bool secret = role != CTAUDIT_PUBLIC && is_selected(text);
    (secret ? tracker->taint : tracker->untaint)(bytes, size);
}

void ctaudit_shadow_classify(void *bytes, size_t size, const char *text) {
    (is_selected(text) ? tracker->taint : tracker->untaint)(bytes, size);
    if (ctaudit_run_depth == 0) count_accounted = tracker->alarm_count();
}

void ctaudit_shadow_declassify(void *bytes, size_t size, uintptr_t place) {
    (void)place;
    tracker->untaint(bytes, size);
}

void ctaudit_shadow_begin(void) {
    count_at_begin = tracker->alarm_count();
    alarms_unrepaired += count_at_begin - count_accounted;
    if (watch_run != watch_setup) tracker->listen(watch_run);
}

void ctaudit_shadow_end(void) {
    if (watch_run != watch_setup) tracker->listen(watch_setup);
    count_accounted = tracker->alarm_count();
    alarms_in_run += count_accounted - count_at_begin;
}

static void run_once(void) {
    count_accounted = tracker->alarm_count();
    ctaudit_run_target();
    /* A caller's stack has any of these alignments, and code may choose its path by that. */
    ctaudit_stack_offset = (ctaudit_stack_offset + 16) % 64;
}

void ctaudit_shadow_drive(const ctaudit_tracker *chosen) {
    const char *watch = ctaudit_option_text("watch", "all");
    tracker = chosen;
    only = ctaudit_option("only", EVERY_SECRET);
    watch_run = strcmp(watch, "setup") != 0;
    watch_setup = strcmp(watch, "run") != 0;
    uint64_t inherited = tracker->alarm_count();
    if (!watch_setup) tracker->listen(false);
    ctaudit_for_each_input(run_once);
    if (!watch_setup) tracker->listen(true);

    ctaudit_event_begin("alarms");
    ctaudit_event_int("in_run", (int64_t)alarms_in_run);
    ctaudit_event_int("outside", (int64_t)(tracker->alarm_count() - inherited - alarms_in_run));
    ctaudit_event_int("unrepaired", (int64_t)alarms_unrepaired);
    ctaudit_event_end();
}
