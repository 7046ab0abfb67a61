/* Watches each call that instrumented code makes. It may go to more such code, or to one of the C
 * library functions below. The sanitizer cannot be trusted to follow a secret anywhere else. */
#include "msan.h"

#include <dlfcn.h>

typedef struct {
    const char *name;
    /* What a secret in each argument is: [a]ddress, [b]ranch, or else beyond judging. */
    const char *arguments;
    /* Whether it branches on the bytes that it reads. */
    bool scans;
    bool reported;
    uintptr_t address;
} library_function;

#define SCANS(function, roles) {.name = #function, .arguments = (roles), .scans = true}
#define MOVES(function, roles) {.name = #function, .arguments = (roles)}
#define HARMLESS(function) MOVES(function, "")

// clang-format off
static library_function library[] = {
    SCANS(memcmp, "aab"), SCANS(bcmp, "aab"), SCANS(memchr, "abb"), SCANS(memrchr, "abb"),
    SCANS(strlen, "a"), SCANS(strnlen, "ab"), SCANS(strcmp, "aa"), SCANS(strncmp, "aab"),
    SCANS(strcasecmp, "aa"), SCANS(strncasecmp, "aab"), SCANS(strchr, "ab"), SCANS(strrchr, "ab"),
    SCANS(strstr, "aa"), SCANS(strspn, "aa"), SCANS(strcspn, "aa"),
    MOVES(memcpy, "aab"), MOVES(memmove, "aab"), MOVES(memset, "a?b"), MOVES(bzero, "ab"),
    MOVES(explicit_bzero, "ab"),
    HARMLESS(malloc), HARMLESS(calloc), HARMLESS(realloc), HARMLESS(free), HARMLESS(aligned_alloc),
    HARMLESS(posix_memalign), HARMLESS(mmap), HARMLESS(munmap), HARMLESS(mprotect),
    HARMLESS(mlock), HARMLESS(munlock), HARMLESS(madvise),
    HARMLESS(_Znwm), HARMLESS(_Znam), HARMLESS(_ZdlPv), HARMLESS(_ZdlPvm), HARMLESS(_ZdaPv),
    HARMLESS(__cxa_guard_acquire), HARMLESS(__cxa_guard_release), HARMLESS(pthread_once),
    HARMLESS(pthread_mutex_lock), HARMLESS(pthread_mutex_unlock),
    HARMLESS(printf), HARMLESS(fprintf), HARMLESS(snprintf), HARMLESS(puts), HARMLESS(fputs),
    HARMLESS(putchar), HARMLESS(putc), HARMLESS(fputc), HARMLESS(fwrite), HARMLESS(fflush),
    HARMLESS(write), HARMLESS(getenv), HARMLESS(getauxval), HARMLESS(sysconf), HARMLESS(getpid),
    HARMLESS(time), HARMLESS(clock_gettime), HARMLESS(__errno_location),
    HARMLESS(arc4random_buf),
};
// clang-format on

/* The library call in progress. Only during one do the sanitizer's interceptors check memory: the
 * runtime's own stack is littered with stale taint. */
static __thread const library_function *current;
static __thread uintptr_t current_site;

__attribute__((constructor)) static void find_library(void) {
    __msan_scoped_disable_interceptor_checks();
    for (size_t i = 0; i < COUNT_OF(library); i++)
        library[i].address = (uintptr_t)dlsym(RTLD_DEFAULT, library[i].name);
}

/* `widths` has a hex digit for each argument, the first lowest: its size in bytes. The rest of a
 * narrow argument's word of taint is stale. */
static void check_arguments(const char *roles, uint64_t widths, uintptr_t site) {
    for (size_t i = 0; widths; i++, widths >>= 4) {
        int role = *roles ? *roles++ : '?';
        if (!(ctaudit_argument_taint[i] << (64 - 8 * (widths & 15)))) continue;
        const char *otherwise = role == 'b' ? "branch" : "library";
        ctaudit_msan_alarm(role == 'a' ? "address" : otherwise, site);
    }
}

void ctaudit_msan_return(void) {
    if (current) __msan_scoped_disable_interceptor_checks();
    current = NULL;
}

void ctaudit_msan_call(uintptr_t callee, uint64_t widths) {
    if (ctaudit_is_instrumented(callee) || !ctaudit_msan_is_driving) return;
    ctaudit_msan_return();
    for (library_function *known = library; known < library + COUNT_OF(library); known++) {
        if (known->address != callee) continue;
        check_arguments(known->arguments, widths, CALL_SITE);
        if (!known->reported) {
            known->reported = true;
            ctaudit_event_begin("library");
            ctaudit_event_text("name", known->name);
            ctaudit_event_end();
        }
        current = known;
        current_site = CALL_SITE;
        __msan_scoped_enable_interceptor_checks();
        return;
    }
    ctaudit_msan_unseen("call", CALL_SITE, callee);
}

/* The sanitizer calls this when an interceptor has read a secret. */
void __sanitizer_report_error_summary(const char *summary) { // NOLINT(bugprone-reserved-identifier)
    (void)summary;
    if (current) ctaudit_msan_alarm(current->scans ? "branch" : "library", current_site);
}

/* The sanitizer checks neither the target of an indirect call, nor the operands of a copy. */

void ctaudit_msan_jump(const void *callee) {
    (void)callee;
    check_arguments("b", 0x8, CALL_SITE);
}

void ctaudit_msan_copy(void *to, const void *from, size_t size) {
    check_arguments("aab", 0x888, CALL_SITE);
    __builtin_memmove(to, from, size);
}

void ctaudit_msan_fill(void *bytes, uint8_t value, size_t size) {
    bool is_secret = (uint8_t)ctaudit_argument_taint[1] != 0;
    ctaudit_argument_taint[1] = 0;
    check_arguments("a?b", 0x818, CALL_SITE);
    __builtin_memset(bytes, value, size);
    if (is_secret) __msan_poison(bytes, size);
}

/* The C library's has no interceptor, and would leave the taint on the zeros. */
__attribute__((weak)) void explicit_bzero(void *bytes, size_t size) {
    __builtin_memset(bytes, 0, size);
}
