/* The part of ctaudit.h that the headers beside this one need. It defines no short name, which
 * could clash with the program's own.
 * SPDX-License-Identifier: MIT */
#ifndef CTAUDIT_MARKS_H
#define CTAUDIT_MARKS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(readability-redundant-declaration)
void ctaudit_secret_named(volatile void *bytes, size_t size, const char *text);
void ctaudit_classify_named(const volatile void *bytes, size_t size, const char *text);
void ctaudit_declassify(const volatile void *bytes, size_t size);
void ctaudit_require_named(int condition, const char *text);
// NOLINTEND(readability-redundant-declaration)

#ifdef __cplusplus
}
#endif

#ifndef CTAUDIT_DECLASSIFY
/* The empty assembly stops the optimiser from merging the calls of two lines, or making one a jump.
 * Either would put the wrong line in the report. */
#define CTAUDIT_DECLASSIFY(bytes, size)             \
    __extension__({                                 \
        __asm__ __volatile__("" : : "i"(__LINE__)); \
        ctaudit_declassify(bytes, size);            \
        __asm__ __volatile__("" : : "i"(__LINE__)); \
    })
#endif

#endif
