/* The conditions that a test runs under: how much it may do, and on what CPU. runs.mk sets them. */
#ifndef CHAR2_TESTS_CONDITIONS_H
#define CHAR2_TESTS_CONDITIONS_H

#include "support.h"

#include <char2/common.h>

typedef enum {
    BRIEF,   /* Every variant, on few inputs: for emulators, and sanitizers without SIMD. */
    LIGHT,   /* The cheap parameter sets, and samples of large spaces: for sanitizers. */
    FULL,    /* Every set, and all of each space. It needs a release build's stack frames. */
    THOROUGH /* The same, with more repetitions. */
} test_effort;

/* From CHAR2_TEST_EFFORT. */
static inline test_effort effort(void) {
    static const char *const names[] = {"brief", "light", "full", "thorough"};
    const char *name = getenv("CHAR2_TEST_EFFORT");
    test_effort level = BRIEF;
    if (!name) return LIGHT;
    while (level < THOROUGH && strcmp(name, names[level]) != 0) level++;
    CHECK(strcmp(name, names[level]) == 0, "unknown effort %s", name);
    return level;
}

/* Whether this CPU has what the variant needs. If not, it says so the first time. */
static inline int can_run(unsigned needs, const char *name) {
    static char reported[256][48];
    if (char2_cpu_has(needs)) return 1;
    size_t i = 0;
    while (reported[i][0] && strcmp(reported[i], name) != 0)
        CHECK(++i < COUNT_OF(reported), "too many names");
    if (!reported[i][0]) printf("skipped %s: this CPU cannot run it\n", name);
    snprintf(reported[i], sizeof reported[i], "%s", name);
    return 0;
}

/* Hides the CPU's features from the library, or shows them again, so that one build serves for both
 * sides of each dispatch. __builtin_cpu_supports reads this variable of the compiler's runtime. */
static inline void allow_simd(int is_allowed) {
#if CHAR2_X86_64
    /* NOLINTNEXTLINE(bugprone-reserved-identifier): the runtime chooses the name. */
    extern struct {
        unsigned vendor, type, subtype, features[1];
    } __cpu_model;
    static unsigned present;
    present |= __cpu_model.features[0];
    __cpu_model.features[0] = is_allowed ? present : 0;
#endif
    CHECK(is_allowed || !char2_cpu_has(CHAR2_CPU_SSSE3), "the features are not hidden");
}

__attribute__((constructor)) static void hide_simd_on_request(void) {
    if (getenv("CHAR2_TEST_WITHOUT_SIMD")) allow_simd(0);
}

#endif
