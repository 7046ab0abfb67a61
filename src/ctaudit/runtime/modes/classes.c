/* Shows what each marked buffer holds in each timing class, all else being equal. */
#include "timing.h"

#include <string.h>

enum { MAX_MARKS = 256, MAX_FILLED = 1024 };

typedef struct {
    const char *name, *role;
    uint64_t digest;
} mark;

static mark marks[MAX_MARKS];
/* Filled since the last CT_RUN. Set-up may yet overwrite them. */
static struct {
    mark *owner;
    const void *bytes;
    size_t size;
} filled[MAX_FILLED];
static size_t mark_count, filled_count;
static uint64_t streams[3], secret_streams[2];
static int class_bit;
static bool target_chooses, class_was_asked;

static mark *find_mark(const char *name, const char *role) {
    for (size_t i = 0; i < mark_count; i++)
        if (marks[i].role == role && strcmp(marks[i].name, name) == 0) return &marks[i];
    if (mark_count == MAX_MARKS) ctaudit_fail("marks too many different buffers", "");
    marks[mark_count] = (mark){name, role, 0};
    return &marks[mark_count++];
}

static void absorb(mark *owner, const void *bytes, size_t size) {
    owner->digest = ctaudit_digest(owner->digest, bytes, size);
}

static void fill(void *bytes, size_t size, ctaudit_role role, const char *text) {
    static const char *const roles[] = {"secret", "public", "random"};
    bool varies = role == CTAUDIT_SECRET && !target_chooses;
    ctaudit_fill_pattern(bytes, size, CTAUDIT_UNIFORM,
                         varies ? &secret_streams[class_bit] : &streams[role]);
    mark *owner = find_mark(text, roles[role]);
    if (role == CTAUDIT_RANDOM || ctaudit_run_depth || filled_count == MAX_FILLED) {
        absorb(owner, bytes, size);
    } else {
        filled[filled_count].owner = owner;
        filled[filled_count].bytes = bytes;
        filled[filled_count++].size = size;
    }
}

static void classify(void *bytes, size_t size, const char *text) {
    static const char role[] = "classified";
    absorb(find_mark(text, role), bytes, size);
}

static void begin(void) {
    for (size_t i = 0; i < filled_count; i++)
        absorb(filled[i].owner, filled[i].bytes, filled[i].size);
    filled_count = 0;
}

static int choose_class(void) {
    class_was_asked = true;
    return class_bit;
}

/* Several runs, since a secret of one bit is often the same by chance. */
static void drive(void) {
    ctaudit_report_crashes();
    ctaudit_pin_heap();
    uint64_t seeds = (uint64_t)ctaudit_option("seed", 0);
    target_chooses = ctaudit_option("target_chooses", 0);
    class_bit = (int)ctaudit_option("class_bit", 0) & 1;
    for (int64_t runs = ctaudit_option("runs", 1); runs > 0; runs--) {
        for (size_t i = 0; i < COUNT_OF(streams); i++) streams[i] = ctaudit_next_random(&seeds);
        for (size_t i = 0; i < 2; i++) secret_streams[i] = ctaudit_next_random(&seeds);
        filled_count = 0;
        ctaudit_run_target();
        ctaudit_event("ran");
    }
    for (size_t i = 0; i < mark_count; i++) {
        ctaudit_event_begin("mark");
        ctaudit_event_text("name", marks[i].name);
        ctaudit_event_text("role", marks[i].role);
        ctaudit_event_hex("digest", &marks[i].digest, sizeof marks[i].digest);
        ctaudit_event_end();
    }
    if (class_was_asked) ctaudit_event("asked");
}

CTAUDIT_MODE(.name = "classes", .drive = drive, .fill = fill, .classify = classify, .begin = begin,
             .choose_class = choose_class, .retire_declassify_traps = true)
