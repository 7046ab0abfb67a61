/* What the two taint trackers, Memcheck and MemorySanitizer, share. */
#ifndef CTAUDIT_SHADOW_H
#define CTAUDIT_SHADOW_H

#include "../runtime.h"

typedef struct {
    void (*taint)(void *bytes, size_t size);
    void (*untaint)(void *bytes, size_t size);
    /* Turns the reporting of alarms on or off. It is on at the start. */
    void (*listen)(bool on);
    /* The alarms so far, repeats included. */
    uint64_t (*alarm_count)(void);
} ctaudit_tracker;

/* Runs the standard inputs. Options: "only" taints just that secret, numbered in order of first
 * use; "watch" is all, run or setup. Events: "secret" for each name, and "alarms" at the end. */
void ctaudit_shadow_drive(const ctaudit_tracker *tracker);
void ctaudit_shadow_fill(void *bytes, size_t size, ctaudit_role role, const char *text);
void ctaudit_shadow_classify(void *bytes, size_t size, const char *text);
void ctaudit_shadow_declassify(void *bytes, size_t size, uintptr_t place);
void ctaudit_shadow_begin(void);
void ctaudit_shadow_end(void);

#define CTAUDIT_SHADOW_HOOKS                                                \
    .fill = ctaudit_shadow_fill, .classify = ctaudit_shadow_classify,       \
    .declassify = ctaudit_shadow_declassify, .begin = ctaudit_shadow_begin, \
    .end = ctaudit_shadow_end

#endif
