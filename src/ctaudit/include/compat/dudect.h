/* The interface of dudect (Reparaz, Balasch and Verbauwhede), on ctaudit's runtime. The program
 * supplies its two classes of input and its computation; ctaudit's engines do the judging.
 * SPDX-License-Identifier: MIT */
#ifndef DUDECT_H_INCLUDED
#define DUDECT_H_INCLUDED

/* Programs rely on these coming with it. */
#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#if defined(__x86_64__) || defined(__i386__)
#include <x86intrin.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define DUDECT_VISIBILITY extern
#define DUDECT_ENOUGH_MEASUREMENTS 10000
#define DUDECT_NUMBER_PERCENTILES 100
#define DUDECT_TESTS (DUDECT_NUMBER_PERCENTILES + 2)

typedef struct {
    size_t chunk_size;
    size_t number_measurements;
} dudect_config_t;

typedef struct {
    double mean[2], m2[2], n[2];
} ttest_ctx_t;

typedef struct {
    int64_t *ticks, *exec_times;
    uint8_t *input_data, *classes;
    dudect_config_t *config;
    ttest_ctx_t *ttest_ctxs[DUDECT_TESTS];
    int64_t *percentiles;
} dudect_ctx_t;

typedef enum { DUDECT_LEAKAGE_FOUND = 0, DUDECT_NO_LEAKAGE_EVIDENCE_YET = 1 } dudect_state_t;

int dudect_init(dudect_ctx_t *context, dudect_config_t *config);
dudect_state_t dudect_main(dudect_ctx_t *context);
int dudect_free(dudect_ctx_t *context);
void randombytes(uint8_t *bytes, size_t size);
uint8_t randombit(void);

#if defined(DUDECT_IMPLEMENTATION) && (defined(__x86_64__) || defined(__i386__))
/* The time-stamp counter, once earlier accesses are done. Other files may have their own. */
static inline int64_t cpucycles(void) {
    __builtin_ia32_mfence();
    return (int64_t)__builtin_ia32_rdtsc();
}
#endif

/* The program defines these two. */
void prepare_inputs(dudect_config_t *config, uint8_t *input_data, uint8_t *classes);
uint8_t do_one_computation(uint8_t *data);

#ifdef __cplusplus
}
#endif

#endif
