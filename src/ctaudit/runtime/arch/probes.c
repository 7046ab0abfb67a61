/* A program may learn what the CPU has by trying an instruction: with a handler for SIGILL, or in a
 * child. While it can survive that, the instructions that the posed CPU lacks are overwritten.
 *
 * The runtime's own traps raise SIGILL too. So the program's handler never reaches the kernel. */
#include "../runtime.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { HAS_RESTORER = 0x04000000 };

typedef struct {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} kernel_action;

typedef struct {
    uint8_t *address;
    uint8_t original[2];
} site;

static const uint8_t ud2[] = {0x0f, 0x0b};
static site *sites;
static size_t site_count;
static bool is_posing, is_programs_child;
static struct sigaction programs;
static void (*libc_restorer)(void);

static bool has_handler(void) {
    return programs.sa_handler != SIG_DFL && programs.sa_handler != SIG_IGN;
}

void ctaudit_restore_lacked(void) {
    for (size_t i = 0; i < site_count; i++)
        ctaudit_patch_code(sites[i].address, sites[i].original, sizeof ud2);
    if (site_count) munmap(sites, site_count * sizeof *sites);
    site_count = 0;
}

static void overwrite_lacked(void) {
    ctaudit_event_begin("lacked");
    ctaudit_event_modules();
    site_count = ctaudit_ask();
    if (!site_count) return;
    size_t size = site_count * sizeof *sites;
    sites = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (sites == MAP_FAILED) ctaudit_fail("cannot map pages for the trapped instructions", "");
    for (size_t i = 0; i < site_count; i++) {
        sites[i].address = (uint8_t *)ctaudit_next_answer();
        memcpy(sites[i].original, sites[i].address, sizeof ud2);
        ctaudit_patch_code(sites[i].address, ud2, sizeof ud2);
    }
}

void ctaudit_update_lacked(void) {
    ctaudit_restore_lacked();
    if (is_posing && (has_handler() || is_programs_child)) overwrite_lacked();
}

static void in_child(void) {
    if (ctaudit_is_forking) return;
    is_programs_child = true;
    ctaudit_update_lacked();
}

bool ctaudit_is_lacked(greg_t address) {
    for (size_t i = 0; i < site_count; i++)
        if ((greg_t)sites[i].address == address) return true;
    return false;
}

static long kernel_sigaction(int number, const kernel_action *action, kernel_action *old) {
    const long arguments[6] = {number, (long)action, (long)old, sizeof action->mask};
    return ctaudit_system_call(SYS_rt_sigaction, arguments);
}

bool ctaudit_pass_on_trap(siginfo_t *info, void *context) {
    /* The instruction then runs again, and ends the child as it would on that CPU. */
    if (!has_handler())
        return is_programs_child && kernel_sigaction(SIGILL, &(kernel_action){0}, NULL) == 0;
    /* The handler may leave by longjmp, after which the runtime's traps must still work. */
    pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
    const struct sigaction action = programs;
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        programs.sa_handler = SIG_DFL, ctaudit_update_lacked();
    action.sa_sigaction(SIGILL, info, context);
    return true;
}

static int set_action(int number, const struct sigaction *action, struct sigaction *old) {
    if (number == SIGILL) {
        const struct sigaction present = programs;
        if (action) programs = *action, ctaudit_update_lacked();
        if (old) *old = present;
        return 0;
    }
    kernel_action given = {.restorer = libc_restorer}, present = {0};
    if (action) {
        given.handler = action->sa_handler;
        given.flags = (unsigned)action->sa_flags | HAS_RESTORER;
        memcpy(&given.mask, &action->sa_mask, sizeof given.mask);
    }
    long result = kernel_sigaction(number, action ? &given : NULL, old ? &present : NULL);
    if (result < 0) return errno = (int)-result, -1;
    if (old) {
        *old = (struct sigaction){.sa_handler = present.handler, .sa_flags = (int)present.flags};
        memcpy(&old->sa_mask, &present.mask, sizeof present.mask);
    }
    return 0;
}

void libc_vfork(void) __asm__("__vfork");

/* signal() and its kin call the C library's own sigaction, so that function itself gets a jump. */
void ctaudit_watch_probes(bool poses) {
    kernel_action own = {0};
    kernel_sigaction(SIGILL, NULL, &own);
    libc_restorer = own.restorer;
    ctaudit_divert((uintptr_t)ctaudit_libc_sigaction, (uintptr_t)set_action);
    is_posing = poses;
    if (!poses) return;
    pthread_atfork(NULL, NULL, in_child);
    /* vfork would not call that, and POSIX lets it be the same as fork. */
    ctaudit_divert((uintptr_t)libc_vfork, (uintptr_t)ctaudit_libc_fork);
}
