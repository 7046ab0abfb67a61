/* The part of the runtime that only programs under MemorySanitizer hold. It is not instrumented.
 * engines/msan/prepare.py and msan_hooks.py insert the calls of its functions. */
#ifndef CTAUDIT_MSAN_H
#define CTAUDIT_MSAN_H

#include "../../../runtime/runtime.h"

#include <sanitizer/msan_interface.h>

#define CALL_SITE ((uintptr_t)__builtin_return_address(0))

/* Where instrumented code passes taint: a word for each small argument, and for the result. */
extern __thread uint64_t ctaudit_argument_taint[] __asm__("__msan_param_tls");
extern __thread uint64_t ctaudit_result_taint[] __asm__("__msan_retval_tls");

/* The linker marks the ends of the section that holds every instrumented function. */
extern const char ctaudit_instrumented_start[] __asm__("__start_ctaudit_instrumented");
extern const char ctaudit_instrumented_end[] __asm__("__stop_ctaudit_instrumented");

static inline bool ctaudit_is_instrumented(uintptr_t code) {
    return code >= (uintptr_t)ctaudit_instrumented_start &&
           code < (uintptr_t)ctaudit_instrumented_end;
}

/* Whether a target is running, and not a constructor. */
extern bool ctaudit_msan_is_driving;

/* A secret was used. `site` is a return address in instrumented code. */
void ctaudit_msan_alarm(const char *what, uintptr_t site);
/* Code ran that the sanitizer cannot follow. `callee` is its address, if it has one. */
void ctaudit_msan_unseen(const char *what, uintptr_t site, uintptr_t callee);

#endif
