/* SMACK's values, assumptions and arbitrary inputs, on ctaudit's runtime.
 * SPDX-License-Identifier: MIT */
#ifndef CTAUDIT_SMACK_H
#define CTAUDIT_SMACK_H

#include "ctaudit-marks.h"

/* Programs rely on these coming with it. */
#include <assert.h>
#include <limits.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A variable, memory that a pointer leads to, or what the function is going to return. */
typedef enum { CTAUDIT_SMACK_VALUE, CTAUDIT_SMACK_MEMORY, CTAUDIT_SMACK_RESULT } ctaudit_smack_sort;

typedef struct {
    const volatile void *bytes;
    /* For the result, 0 means itself, and any other size the bytes that it points to. */
    size_t size;
    ctaudit_smack_sort sort;
} smack_value_t;

static inline smack_value_t ctaudit_smack_value(const volatile void *bytes, size_t size,
                                                ctaudit_smack_sort sort) {
    smack_value_t value = {bytes, size, sort};
    return value;
}

#ifdef __cplusplus
}

/* An array stands for its address, which is no variable and so has no bytes to make public. */
template <typename T, size_t N>
inline smack_value_t ctaudit_smack_one(T (&)[N], ctaudit_smack_sort) {
    return ctaudit_smack_value(NULL, 0, CTAUDIT_SMACK_VALUE);
}
template <typename T>
inline smack_value_t ctaudit_smack_one(const T &value, ctaudit_smack_sort sort) {
    return ctaudit_smack_value(&value, sizeof value, sort);
}
#define CTAUDIT_SMACK_ONE(value, sort) ctaudit_smack_one(value, sort)
#else
/* An array stands for its address, which is no variable and so has no bytes to make public. */
#define CTAUDIT_SMACK_ONE(value, sort)                                                    \
    ctaudit_smack_value(                                                                  \
        &(value),                                                                         \
        __builtin_types_compatible_p(__typeof__(value), __typeof__(((void)0, (value)))) * \
            sizeof(__typeof__(value)),                                                    \
        sort)
#endif

/* Only its spelling shows that a value lies behind a pointer, where the function may change it. */
#define CTAUDIT_SMACK_SORT(text)                                                               \
    (__builtin_strchr(text, '*') || __builtin_strchr(text, '[') || __builtin_strchr(text, '>') \
         ? CTAUDIT_SMACK_MEMORY                                                                \
         : CTAUDIT_SMACK_VALUE)

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __SMACK_value(value) CTAUDIT_SMACK_ONE(value, CTAUDIT_SMACK_SORT(#value))
#define __SMACK_values(pointer, count) \
    ctaudit_smack_value(pointer, (count) * sizeof *(pointer), CTAUDIT_SMACK_MEMORY)
#define __SMACK_object(pointer, count) __SMACK_values(pointer, count)
#define __SMACK_return_value(...) ctaudit_smack_value(NULL, 0, CTAUDIT_SMACK_RESULT)
#define __SMACK_return_values(count) ctaudit_smack_value(NULL, count, CTAUDIT_SMACK_RESULT)
#define __SMACK_return_object(count) __SMACK_return_values(count)

/* The arguments that --call gives must satisfy an assumption. */
#define assume(condition) ctaudit_require_named(!!(condition), #condition)

static inline void __VERIFIER_assume(int condition) {
    ctaudit_require_named(condition, "__VERIFIER_assume");
}

static inline void __VERIFIER_assert(int condition) {
    ctaudit_require_named(condition, "__VERIFIER_assert");
}

static inline void __VERIFIER_atomic_begin(void) {}
static inline void __VERIFIER_atomic_end(void) {}

/* Nothing says that two runs get the same value, so it is secret. */
#define CTAUDIT_NONDET(name, type)                                                           \
    static inline type __VERIFIER_nondet_##name(void) {                                      \
        type value = 0;                                                                      \
        ctaudit_secret_named((void *)&value, sizeof value, "__VERIFIER_nondet_" #name "()"); \
        return value;                                                                        \
    }                                                                                        \
    static inline type __SMACK_nondet_##name(void) {                                         \
        return __VERIFIER_nondet_##name();                                                   \
    }
#define CTAUDIT_NONDET_SIGNS(name, type)       \
    CTAUDIT_NONDET(name, type)                 \
    CTAUDIT_NONDET(signed_##name, signed type) \
    CTAUDIT_NONDET(unsigned_##name, unsigned type)

CTAUDIT_NONDET_SIGNS(char, char)
CTAUDIT_NONDET_SIGNS(short, short)
CTAUDIT_NONDET_SIGNS(short_int, short)
CTAUDIT_NONDET_SIGNS(int, int)
CTAUDIT_NONDET_SIGNS(long, long)
CTAUDIT_NONDET_SIGNS(long_int, long)
CTAUDIT_NONDET_SIGNS(long_long, long long)
CTAUDIT_NONDET_SIGNS(long_long_int, long long)
CTAUDIT_NONDET(unsigned, unsigned)
CTAUDIT_NONDET(uchar, unsigned char)
CTAUDIT_NONDET(ushort, unsigned short)
CTAUDIT_NONDET(uint, unsigned)
CTAUDIT_NONDET(ulong, unsigned long)
CTAUDIT_NONDET(float, float)
CTAUDIT_NONDET(double, double)
CTAUDIT_NONDET(long_double, long double)
CTAUDIT_NONDET(pointer, void *)

#ifdef __cplusplus
static inline bool __VERIFIER_nondet_bool(void) {
#else
static inline _Bool __VERIFIER_nondet_bool(void) {
#endif
    return __VERIFIER_nondet_uchar() & 1;
}

static inline void *__VERIFIER_nondet(void) {
    return __VERIFIER_nondet_pointer();
}
// NOLINTEND(bugprone-reserved-identifier)

/* ct-verif's examples bring their own ct-verif.h, which includes this file. */
#ifndef CTAUDIT_IN_RUNTIME
#include "ctaudit-outputs.h"
#endif

#endif
