/* Hands the target to the tool: it stops at each call of the harness, and wherever the tool has put
 * a breakpoint or asked for a single step. The tool then reads and writes its registers and memory
 * through /proc. The provers take their snapshot this way, and replay their witnesses. */
#include "runtime.h"

#include <asm/prctl.h>
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each hook is a breakpoint and a return. The tool knows them by address, and does their work. */
#define HOOKS(X) \
    X(fill) X(classify) X(declassify) X(equal) X(begin) X(end) X(choose_class) X(finished)
#define DEFINE_HOOK(name) ".globl ctaudit_hook_" #name "; ctaudit_hook_" #name ": int3; ret\n"
#define REPORT_HOOK(name) ctaudit_event_int(#name, (int64_t)(uintptr_t)ctaudit_hook_##name);

__asm__(".pushsection .text\n" HOOKS(DEFINE_HOOK) ".popsection");

void ctaudit_hook_fill(void *bytes, size_t size, ctaudit_role role, const char *text);
void ctaudit_hook_classify(void *bytes, size_t size, const char *text);
void ctaudit_hook_declassify(void *bytes, size_t size);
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
    ctaudit_report_modules();
    ctaudit_event_begin("stopped");
    ctaudit_event_int("signal", number);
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

static void drive(void) {
    is_snapshot = ctaudit_option("snapshot", 0);
    syscall(SYS_arch_prctl, ARCH_GET_FS, &thread_pointer);
    ctaudit_report_crashes();
    ctaudit_handle_signal(SIGTRAP, stop);
    ctaudit_event_begin("hooks");
    HOOKS(REPORT_HOOK)
    ctaudit_event_end();
    /* Functions that end the program on purpose. */
    const uintptr_t dead_ends[] = {(uintptr_t)ctaudit_fail, (uintptr_t)abort, (uintptr_t)__assert_fail};
    ctaudit_event_begin("dead_ends");
    ctaudit_event_addresses("addresses", dead_ends, COUNT_OF(dead_ends));
    ctaudit_event_end();
    ctaudit_run_target();
    ctaudit_hook_finished();
}

CTAUDIT_MODE(.name = "debug", .drive = drive, .fill = ctaudit_hook_fill,
             .classify = ctaudit_hook_classify, .declassify = ctaudit_hook_declassify,
             .equal = ctaudit_hook_equal, .begin = ctaudit_hook_begin, .end = ctaudit_hook_end,
             .choose_class = ctaudit_hook_choose_class, .intercept_trap = intercept_trap)
