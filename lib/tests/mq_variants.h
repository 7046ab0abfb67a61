/* The variants of the functions on quadratic systems, for the tests and the benchmark. */
#ifndef CHAR2_TESTS_MQ_VARIANTS_H
#define CHAR2_TESTS_MQ_VARIANTS_H

#include "conditions.h"

#include <char2/mq.h>

typedef int mq_evaluation(uint8_t *, const uint8_t *, const uint8_t *, size_t, size_t);

typedef struct {
    const char *name;
    unsigned needs;
    mq_evaluation *by_monomial[2], *by_equation[2]; /* In constant time, then in variable time. */
    int (*substitute)(uint8_t *, const uint8_t *, const uint8_t *, const uint8_t *, size_t, size_t,
                      size_t);
    int (*mix)(uint8_t *, const uint8_t *, const uint8_t *, size_t, size_t, size_t);
} mq_variant;

#define MQ_VARIANT(name, needs, suffix)                                            \
    {name,                                                                         \
     needs,                                                                        \
     {char2_mq_eval_by_monomial##suffix, char2_mq_eval_by_monomial##suffix##_var}, \
     {char2_mq_eval_by_equation##suffix, char2_mq_eval_by_equation##suffix##_var}, \
     char2_mq_substitute##suffix,                                                  \
     char2_mq_mix##suffix}

static const mq_variant mq_variants[] = {
    MQ_VARIANT("plain", 0, ),
    MQ_VARIANT("portable", 0, _portable),
#if CHAR2_X86_64
    MQ_VARIANT("avx2", CHAR2_CPU_AVX2, _avx2),
#endif
};

/* Runs the next statement for each variant that this CPU has. */
#define FOR_EACH_MQ_VARIANT(v)                                                                     \
    for (const mq_variant *v = mq_variants; v < mq_variants + sizeof mq_variants / sizeof *v; v++) \
        if (can_run(v->needs, v->name))

#endif
