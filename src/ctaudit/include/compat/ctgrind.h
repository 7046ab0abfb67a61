/* The interface of Adam Langley's ctgrind, on ctaudit's runtime.
 * SPDX-License-Identifier: MIT */
#ifndef CTAUDIT_CTGRIND_H
#define CTAUDIT_CTGRIND_H

#include "ctaudit-marks.h"

#define ct_poison(bytes, size) ctaudit_classify_named(bytes, size, #bytes)
#define ct_unpoison(bytes, size) CTAUDIT_DECLASSIFY(bytes, size)

#endif
