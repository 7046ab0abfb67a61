/* The interface of TIMECOP's poison.h, on ctaudit's runtime.
 * SPDX-License-Identifier: MIT */
#ifndef CTAUDIT_POISON_H
#define CTAUDIT_POISON_H

#include "ctaudit-marks.h"

#define poison(bytes, size) ctaudit_classify_named(bytes, size, #bytes)
#define unpoison(bytes, size) CTAUDIT_DECLASSIFY(bytes, size)
/* As outside Valgrind. The program must take the same path in every engine. */
#define is_poisoned(bytes, size) ((void)(bytes), (void)(size), 0)

#endif
