/* Secrets as poisoned bytes under MemorySanitizer. */
#include "../../../runtime/modes/shadow.h"
#include "msan.h"

#include <execinfo.h>
#include <fcntl.h>
#include <sanitizer/allocator_interface.h>

enum { SLOTS = 1 << 16 };

/* The shadow memory spans terabytes. */
bool ctaudit_can_compare_memory = false;
bool ctaudit_msan_is_driving;
static bool listening = true;
static uint64_t alarms;

/* A site that loses its slot to another is merely reported again. */
static bool is_new(const char *what, uintptr_t site) {
    static struct {
        const char *what;
        uintptr_t site;
    } seen[SLOTS];
    size_t slot = (site + (uintptr_t)what) % SLOTS;
    if (seen[slot].what == what && seen[slot].site == site) return false;
    seen[slot].what = what;
    seen[slot].site = site;
    return true;
}

static void report(const char *event, const char *what, uintptr_t site, uintptr_t callee) {
    __msan_scoped_disable_interceptor_checks();
    ctaudit_event_begin(event);
    ctaudit_event_text("what", what);
    ctaudit_event_int("site", (int64_t)site);
    ctaudit_event_int("callee", (int64_t)callee);
    ctaudit_event_stack();
    ctaudit_event_end();
    __msan_scoped_enable_interceptor_checks();
}

void ctaudit_msan_alarm(const char *what, uintptr_t site) {
    if (!ctaudit_msan_is_driving || !listening) return;
    alarms++;
    /* A baseline entry covers only some callers, so each call stack is reported. */
    void *stack[48];
    size_t depth = (size_t)backtrace(stack, COUNT_OF(stack));
    if (is_new(what, ctaudit_digest(site, (void *)stack, depth * sizeof *stack)))
        report("alarm", what, site, 0);
}

void ctaudit_msan_unseen(const char *what, uintptr_t site, uintptr_t callee) {
    static bool reported;
    if (!ctaudit_msan_is_driving || reported) return;
    reported = true;
    report("unseen", what, site, callee);
}

#define ALARM(what)                           \
    void ctaudit_msan_##what(void) {          \
        ctaudit_msan_alarm(#what, CALL_SITE); \
    }
#define BLIND_SPOT(what)                          \
    void ctaudit_msan_##what(void) {              \
        ctaudit_msan_unseen(#what, CALL_SITE, 0); \
    }

ALARM(branch)
ALARM(address)
ALARM(division)
ALARM(strict)
BLIND_SPOT(assembly)
BLIND_SPOT(helper)
BLIND_SPOT(untracked)

/* The driver is not instrumented, so it leaves the taint of some earlier call's argument. */
void ctaudit_msan_enter_target(void) {
    ctaudit_argument_taint[0] = 0;
}

static void taint(void *bytes, size_t size) {
    __msan_poison(bytes, size);
}

static void untaint(void *bytes, size_t size) {
    __msan_unpoison(bytes, size);
}

static void listen(bool on) {
    listening = on;
}

static uint64_t alarm_count(void) {
    return alarms;
}

/* The intrinsics have been replaced, so this is assembly, whose register cannot be tainted. */
static void hardware_random(void) {
    ctaudit_msan_unseen("rdrand", CALL_SITE, 0);
}

static void on_free(const volatile void *bytes) {
    (void)bytes;
}

static void drive(void) {
    static const ctaudit_tracker sanitizer = {taint, untaint, listen, alarm_count};
    /* The sanitizer's own reports speak of uninitialised memory, and would only mislead. */
    __sanitizer_set_report_fd((void *)(intptr_t)open("/dev/null", O_WRONLY));
    __sanitizer_install_malloc_and_free_hooks(__msan_unpoison, on_free);
    ctaudit_report_crashes();
    ctaudit_msan_is_driving = true;
    if (ctaudit_has_early_draws) ctaudit_msan_unseen("constructor", CALL_SITE, 0);
    ctaudit_shadow_drive(&sanitizer);
}

CTAUDIT_MODE(.name = "msan", .drive = drive, .hardware_random = hardware_random,
             CTAUDIT_SHADOW_HOOKS)
