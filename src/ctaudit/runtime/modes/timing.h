/* What the timing mode does between a target's set-up and its CT_RUN. */
#ifndef CTAUDIT_TIMING_H
#define CTAUDIT_TIMING_H

#include "../runtime.h"

/* evict.c */

typedef enum {
    CTAUDIT_WARM,
    CTAUDIT_FLUSH,
    CTAUDIT_SWEEP,
    CTAUDIT_HALF,
    CTAUDIT_SPARSE
} ctaudit_cache_mode;

/* Keeps whatever malloc returns mapped, so that it can be flushed at any time. */
void ctaudit_pin_heap(void);
/* Lists the pages that the target has touched so far. */
void ctaudit_find_pages(void);
/* Loads every line of data in those pages, whichever of them set-up has used. */
void ctaudit_load_pages(void);
/* The same `choice` flushes the same lines. */
void ctaudit_evict(ctaudit_cache_mode mode, uint64_t choice);

/* decoy.c */

/* Forks a copy of this process onto the same CPU. It calls `run` once for each ctaudit_run_decoy,
 * which overwrites what the predictors and instruction caches hold, and none of our memory. */
void ctaudit_start_decoy(void (*run)(void));
void ctaudit_run_decoy(void);

#endif
