/* The annotations of ct-verif, on ctaudit's runtime. Run the wrapper with --call.
 * SPDX-License-Identifier: MIT */
#ifndef CTAUDIT_CT_VERIF_H
#define CTAUDIT_CT_VERIF_H

#include "smack.h"

/* Always inlined, so that the report can tell one use from another. */
__attribute__((always_inline)) static inline void public_in(smack_value_t value) {
    CTAUDIT_DECLASSIFY(value.bytes, value.size);
}

#define benign() ((void)0)

#define public_in_value(value) public_in(value)
#define public_in_object(value) public_in(value)
#define public_out_value(value) public_out(value)
#define public_out_object(value) public_out(value)
#define declassified_out_value(value) declassified_out(value)
#define declassified_out_object(value) declassified_out(value)

// NOLINTNEXTLINE(bugprone-reserved-identifier)
#define __disjoint_regions(p, n, q, m) \
    assume((uintptr_t)((p) + (n)) <= (uintptr_t)(q) || (uintptr_t)((q) + (m)) <= (uintptr_t)(p))

#endif
