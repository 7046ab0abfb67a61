/* Hands the target to the tool: it stops at each call of the harness, and wherever the tool has put
 * a breakpoint or asked for a single step. The tool then reads and writes its registers and memory
 * through /proc. The provers take their snapshot this way, and replay their witnesses. */
#include "runtime.h"

#include <asm/prctl.h>
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* Each hook is a breakpoint and a return. The tool knows them by address, and does their work. */
#define HOOKS(X) \
    X(fill) X(classify) X(declassify) X(equal) X(begin) X(end) X(choose_class) X(finished)
#define DEFINE_HOOK(name) ".globl ctaudit_hook_" #name "; ctaudit_hook_" #name ": int3; ret\n"
#define REPORT_HOOK(name) ctaudit_event_int(#name, (int64_t)(uintptr_t)ctaudit_hook_##name);

__asm__(".pushsection .text\n" HOOKS(DEFINE_HOOK) ".popsection");

void ctaudit_hook_fill(void *bytes, size_t size, ctaudit_role role, const char *text);
void ctaudit_hook_classify(void *bytes, size_t size, const char *text);
void ctaudit_hook_declassify(void *bytes, size_t size, uintptr_t place);
void ctaudit_hook_equal(const void *left, const void *right, size_t size);
void ctaudit_hook_begin(void);
void ctaudit_hook_end(void);
int ctaudit_hook_choose_class(void);
void ctaudit_hook_finished(void);

static bool is_snapshot;
static uintptr_t thread_pointer;

static void stop(int number, siginfo_t *info, void *context) {
    (void)info;
    int saved_errno = errno;
    /* The prover must see the code as it ships. */
    if (is_snapshot) ctaudit_remove_traps();
    /* The prover serves a request itself, so the runtime will not see a program's first mark. */
    bool begins_run = is_snapshot && ctaudit_run_is_pending;
    if (begins_run) ctaudit_run_is_pending = false, ctaudit_run_depth = 1;
    ctaudit_report_modules();
    ctaudit_event_begin("stopped");
    ctaudit_event_int("signal", number);
    ctaudit_event_int("begins_run", begins_run);
    ctaudit_event_int("context", (int64_t)(uintptr_t)context);
    ctaudit_event_int("thread_pointer", (int64_t)thread_pointer);
    ctaudit_event_end();
    kill(getpid(), SIGSTOP);
    errno = saved_errno;
}

static bool intercept_trap(siginfo_t *info, void *context) {
    if (is_snapshot) stop(SIGILL, info, context);
    return is_snapshot;
}

/* The provers evaluate the substitutes below in place of the C library's functions. The real
 * process never runs them. */
// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((weak)) void __libc_free(void *block);
__attribute__((weak)) void *__libc_realloc(void *block, size_t size);
int __printf_chk(int flag, const char *format, ...);
int __fprintf_chk(FILE *stream, int flag, const char *format, ...);
// NOLINTEND(bugprone-reserved-identifier)

/* To detect a double free, glibc compares a block's second word with a random cookie. No secret
 * equals it but by a 2^-64 accident, so the word is hidden from that comparison. */
static CTAUDIT_UNOPTIMISED void free_unseen(uint64_t *block) {
    if (block) block[1] = 0;
    __libc_free(block);
}

static CTAUDIT_UNOPTIMISED void *realloc_unseen(uint64_t *block, size_t size) {
    if (!block) return __libc_realloc(block, size);
    uint64_t hidden = block[1];
    block[1] = 0;
    uint64_t *moved = __libc_realloc(block, size);
    if (size) (moved ? moved : block)[1] = hidden;
    return moved;
}

/* For output outside CT_RUN, or of public data. Only its length comes back, as a secret. */
static int print_nothing(void) {
    int length = 0;
    long number = SYS_getrandom;
    __asm__ __volatile__("syscall"
                         : "+a"(number)
                         : "D"(&length), "S"(sizeof length), "d"(0)
                         : "rcx", "r11", "memory");
    return length;
}

/* The real clocks lie in memory that the kernel changes. To the provers, this is any number. */
static long any_time(void) {
    return (long)__builtin_ia32_rdtsc();
}

static time_t any_seconds(time_t *copy) {
    time_t now = any_time();
    if (copy) *copy = now;
    return now;
}

static int any_nanoseconds(clockid_t clock, struct timespec *now) {
    (void)clock;
    *now = (struct timespec){any_time(), any_time()};
    return 0;
}

static int any_microseconds(struct timeval *now) {
    if (now) *now = (struct timeval){any_time(), any_time()};
    return 0;
}

static void report_substitute(uintptr_t original, uintptr_t substitute, const char *prints) {
    if (!original) return;
    ctaudit_event_begin("substitute");
    ctaudit_event_int("original", (int64_t)original);
    ctaudit_event_int("address", (int64_t)substitute);
    ctaudit_event_text("prints", prints);
    ctaudit_event_end();
}

static void report_substitutes(void) {
#define SUBSTITUTE(original, own) report_substitute((uintptr_t)(original), (uintptr_t)(own), "")
#define PRINTER(original, arguments) \
    report_substitute((uintptr_t)(original), (uintptr_t)print_nothing, arguments)
    SUBSTITUTE(__libc_free, free_unseen);
    SUBSTITUTE(__libc_realloc, realloc_unseen);
    SUBSTITUTE(time, any_seconds);
    SUBSTITUTE(clock_gettime, any_nanoseconds);
    SUBSTITUTE(gettimeofday, any_microseconds);
    PRINTER(printf, "f");
    PRINTER(__printf_chk, "-f");
    PRINTER(fprintf, "of");
    PRINTER(__fprintf_chk, "o-f");
    PRINTER(puts, "s");
    PRINTER(putchar, "i");
}

static void report_system_calls(void) {
#define MODELLED(X) X(mremap) X(mlock) X(munlock) X(madvise) X(futex)
#define REPORT_NUMBER(name) ctaudit_event_int(#name, SYS_##name);
    ctaudit_event_begin("system_calls");
    MODELLED(REPORT_NUMBER)
    ctaudit_event_end();
}

/* memcmp and its kin take other paths near the end of a page, and the kernel places the stack at
 * random. From a page boundary, a proof or a witness is the same in every process. */
static CTAUDIT_UNOPTIMISED void run_from_page_boundary(void) {
    enum { PAGE = 4096 };
    volatile char padding[PAGE + (uintptr_t)__builtin_frame_address(0) % PAGE];
    padding[0] = 0;
    (void)padding;
    ctaudit_run_target();
}

static void drive(void) {
    is_snapshot = ctaudit_option("snapshot", 0);
    syscall(SYS_arch_prctl, ARCH_GET_FS, &thread_pointer);
    /* The first allocation makes the heap and draws the allocator's cookie, which is no secret. */
    void *volatile first = malloc(1);
    free(first);
    ctaudit_report_crashes();
    ctaudit_handle_signal(SIGTRAP, stop);
    ctaudit_event_begin("hooks");
    HOOKS(REPORT_HOOK)
    ctaudit_event_end();
    if (is_snapshot) report_substitutes();
    report_system_calls();
    /* Functions that end the program on purpose. */
    const uintptr_t dead_ends[] = {(uintptr_t)ctaudit_fail, (uintptr_t)abort,
                                   (uintptr_t)__assert_fail, (uintptr_t)ctaudit_exit_early,
                                   (uintptr_t)_exit};
    ctaudit_event_begin("dead_ends");
    ctaudit_event_addresses("addresses", dead_ends, COUNT_OF(dead_ends));
    ctaudit_event_addresses("streams", (uintptr_t[]){(uintptr_t)stdout, (uintptr_t)stderr}, 2);
    ctaudit_event_end();
    run_from_page_boundary();
    ctaudit_hook_finished();
}

CTAUDIT_MODE(.name = "debug", .drive = drive, .fill = ctaudit_hook_fill,
             .classify = ctaudit_hook_classify, .declassify = ctaudit_hook_declassify,
             .equal = ctaudit_hook_equal, .begin = ctaudit_hook_begin, .end = ctaudit_hook_end,
             .choose_class = ctaudit_hook_choose_class, .intercept_trap = intercept_trap)
