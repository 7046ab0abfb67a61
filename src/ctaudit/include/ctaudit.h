/* The harness interface of ctaudit. One harness serves every engine.
 *
 *     CT_TARGET(sbox_layer) {
 *         uint8_t key[16], in[16], out[16];
 *         ct_secret(key, sizeof key);
 *         ct_public(in, sizeof in);
 *         CT_RUN(layer(out, in, key));
 *         ct_output(out, sizeof out);
 *     }
 *
 * Define CTAUDIT_NO_SHORT_NAMES to hide the lower-case ct_ macros; each has a ctaudit_ twin.
 * SPDX-License-Identifier: MIT */
#ifndef CTAUDIT_H
#define CTAUDIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fills the bytes with input and makes them secret. */
void ctaudit_secret(volatile void *bytes, size_t size);
/* Fills the bytes with public input. */
void ctaudit_public(volatile void *bytes, size_t size);
/* Fills the bytes with fresh uniform secret bits on every run: masks and seeds. */
void ctaudit_random(volatile void *bytes, size_t size);
/* Makes the bytes secret and keeps their value. */
void ctaudit_classify(const volatile void *bytes, size_t size);
/* Makes the bytes public from here on. It excuses nothing that happened before.
 * The report lists the call, with the comment directly above it as its justification. */
void ctaudit_declassify(const volatile void *bytes, size_t size);
/* Keeps a result alive. It may be secret. */
void ctaudit_output(const volatile void *bytes, size_t size);
/* Ends the target with `error` if the condition is false. */
void ctaudit_require(int condition);
/* Ends the target as `skipped` if the condition is false; `what` names what is missing. */
void ctaudit_needs(int condition, const char *what);
/* Returns 0 or 1: the timing class that set-up should prepare. */
int ctaudit_class(void);
/* Claims that the two buffers are equal for every input. */
void ctaudit_equal(const volatile void *left, const volatile void *right, size_t size);

/* The rest serves the macros below. `text` is the argument as written, for messages. */
void ctaudit_secret_named(volatile void *bytes, size_t size, const char *text);
void ctaudit_public_named(volatile void *bytes, size_t size, const char *text);
void ctaudit_random_named(volatile void *bytes, size_t size, const char *text);
void ctaudit_classify_named(const volatile void *bytes, size_t size, const char *text);
void ctaudit_require_named(int condition, const char *text);
void ctaudit_stand_in(void (*fast)(void), void (*specification)(void), size_t argument_count,
                      size_t result_size);
void ctaudit_guard_page(void *page);
int ctaudit_run_begin(void);
void ctaudit_run_end(void);
void ctaudit_register(const char *name, const char *file, int line, void (*body)(size_t),
                      const size_t *values, size_t value_count);

#ifdef __cplusplus
}
#endif

/* An optimiser would hoist, merge or delete the very call that is to be judged. */
#if defined(__clang__)
#define CTAUDIT_UNOPTIMISED __attribute__((optnone, noinline))
#else
#define CTAUDIT_UNOPTIMISED __attribute__((optimize("O0"), noipa))
#endif

#define CTAUDIT_DEFINE(name, parameter, values, value_count)                                     \
    static CTAUDIT_UNOPTIMISED void ctaudit_target_##name(size_t);                               \
    __attribute__((constructor)) static void ctaudit_register_##name(void) {                     \
        ctaudit_register(#name, __FILE__, __LINE__, ctaudit_target_##name, values, value_count); \
    }                                                                                            \
    static CTAUDIT_UNOPTIMISED void ctaudit_target_##name(__attribute__((unused)) size_t parameter)

#define CTAUDIT_DEFINE_EACH(name, parameter, ...)                \
    static const size_t ctaudit_values_##name[] = {__VA_ARGS__}; \
    CTAUDIT_DEFINE(name, parameter, ctaudit_values_##name,       \
                   sizeof ctaudit_values_##name / sizeof(size_t))

#define CTAUDIT_DEFINE_STAND_IN(fast, specification, argument_count, result_size)             \
    __attribute__((constructor)) static void ctaudit_stand_in_##specification(void) {         \
        ctaudit_stand_in((void (*)(void))fast, (void (*)(void))specification, argument_count, \
                         result_size);                                                        \
    }

/* One thing to check. The extra level of macros lets `name` come from a macro. */
#define CT_TARGET(name) CTAUDIT_DEFINE(name, ctaudit_no_parameter, NULL, 0)

/* One target, called name/VALUE, for each listed value of the size_t `parameter`. */
#define CT_TARGET_EACH(name, parameter, ...) CTAUDIT_DEFINE_EACH(name, parameter, __VA_ARGS__)

/* At file scope. Lets `equiv` put `fast` in the place of each call of `specification`, once it has
 * proved the two equal for such a call. They take the same integer or pointer arguments, at most
 * six, and return result_size bytes. It is only a hint: a wrong one cannot give a wrong verdict. */
#define CT_STAND_IN(fast, specification, argument_count, result_size) \
    CTAUDIT_DEFINE_STAND_IN(fast, specification, argument_count, result_size)

/* The statements that are judged. ctaudit_run_begin always returns 1, but the compiler cannot
 * know that, so it keeps the statements below the call even in an optimised helper function. */
#define CT_RUN(...)                                \
    do {                                           \
        if (ctaudit_run_begin()) {                 \
            __asm__ __volatile__("" ::: "memory"); \
            __VA_ARGS__;                           \
            __asm__ __volatile__("" ::: "memory"); \
            ctaudit_run_end();                     \
        }                                          \
    } while (0)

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

#ifdef __cplusplus
#define CTAUDIT_IS_POINTER(bytes) __is_same(const __typeof__(bytes), const __typeof__(+(bytes)))
#else
#define CTAUDIT_IS_POINTER(bytes) \
    __builtin_types_compatible_p(__typeof__(bytes), __typeof__(((void)0, (bytes))))
#endif

/* ct_secret(p, sizeof p) of a pointer would leave all but the first bytes of a key public. The
 * compiler decides the condition, so no code is left of it otherwise. */
#define CTAUDIT_MARK(mark, bytes, size, name, size_text)                                        \
    (CTAUDIT_IS_POINTER(bytes) & (!__builtin_strcmp(size_text, "sizeof " name) |                \
                                  !__builtin_strcmp(size_text, "sizeof(" name ")") |            \
                                  !__builtin_strcmp(size_text, "sizeof (" name ")"))            \
         ? ctaudit_require_named(0, "the secret `" name "` is marked at the size of a pointer") \
         : mark(bytes, size, name))

#ifndef CTAUDIT_NO_SHORT_NAMES
#define ct_secret(bytes, size) CTAUDIT_MARK(ctaudit_secret_named, bytes, size, #bytes, #size)
#define ct_public(bytes, size) ctaudit_public_named(bytes, size, #bytes)
#define ct_random(bytes, size) CTAUDIT_MARK(ctaudit_random_named, bytes, size, #bytes, #size)
#define ct_classify(bytes, size) CTAUDIT_MARK(ctaudit_classify_named, bytes, size, #bytes, #size)
#define ct_declassify(bytes, size) CTAUDIT_DECLASSIFY(bytes, size)
#define ct_output(bytes, size) ctaudit_output(bytes, size)
#define ct_require(condition) ctaudit_require_named(!!(condition), #condition)
#define ct_needs(condition, what) ctaudit_needs(!!(condition), what)
#define ct_class() ctaudit_class()
#define ct_equal(left, right, size) ctaudit_equal(left, right, size)
#endif

#endif
