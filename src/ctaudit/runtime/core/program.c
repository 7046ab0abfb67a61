/* A program with a main of its own is one target, judged from its first mark to its end. */
#include "../runtime.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The linker's --wrap=main gives the program's own main this name. */
__attribute__((weak)) int own_main(int count, char **arguments,
                                   char **environment) __asm__("__real_main");

/* With no object named, the C library runs every exit handler and destructor. */
void run_exit_handlers(void *object) __asm__("__cxa_finalize");

bool ctaudit_run_is_pending;
int ctaudit_main_status;

static bool is_in_main;
static void *end_of_main[5];

bool ctaudit_has_main(void) {
    return own_main && (uintptr_t)own_main != (uintptr_t)ctaudit_serve;
}

static void refuse_fork(void) {
    ctaudit_fail("its main forks, and no engine would follow the child", "");
}

void ctaudit_call_main(void) {
    char *arguments[] = {program_invocation_name, NULL};
    is_in_main = true;
    if (__builtin_setjmp(end_of_main) == 0) ctaudit_main_status = own_main(1, arguments, environ);
    is_in_main = false;
}

void ctaudit_exit_early(int status) {
    (void)fflush(NULL);
    _exit(status);
}

__attribute__((weak, visibility("default"))) void exit(int status) {
    if (!is_in_main) ctaudit_exit_early(status);
    ctaudit_main_status = status;
    __builtin_longjmp(end_of_main, 1);
}

/* What comes before the first mark may read files and clocks, which the provers could not follow.
 */
static void judge_main(size_t unused) {
    (void)unused;
    /* This mode comes before every engine. Some others fork for ends of their own. */
    if (ctaudit_is_mode("native")) pthread_atfork(refuse_fork, NULL, NULL);
    ctaudit_run_is_pending = true;
    ctaudit_classify_early_secrets();
    ctaudit_call_main();
    /* That mode asks whether main reads a secret, and would lose its way in the C library. */
    if (!ctaudit_is_mode("secret_use")) run_exit_handlers(NULL);
    if (!ctaudit_run_is_pending) {
        ctaudit_run_depth = 1; /* It may have called exit inside a CT_RUN of its own. */
        ctaudit_run_end();
    }
    ctaudit_run_is_pending = false;
}

void ctaudit_register_main(void) {
    ctaudit_register_own(CTAUDIT_WHOLE, judge_main, NULL, 0, NULL);
}
