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
test_effort effort(void);

/* Whether this CPU has what the variant needs. If not, it says so the first time. */
int can_run(unsigned needs, const char *name);

/* Hides the CPU's features from the library, or shows them again, so that one build serves for both
 * sides of each dispatch. CHAR2_TEST_WITHOUT_SIMD hides them from the start. */
void allow_simd(int is_allowed);

#endif
