/* Tells the tool where a target crashed. */
#include "../runtime.h"

#include <unistd.h>

void ctaudit_report_crash(int number, siginfo_t *info, void *context) {
    (void)info;
    ctaudit_event_begin("crashed");
    ctaudit_event_int("signal", number);
    ctaudit_event_int("address", ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]);
    ctaudit_event_stack();
    ctaudit_event_end();
    _exit(1);
}

void ctaudit_report_crashes(void) {
    /* SIGILL arrives through traps.c. */
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        ctaudit_handle_signal(fatal[i], ctaudit_report_crash);
}
