/* A second process that runs the same target on unrelated inputs, in turns with this one. */
#include "timing.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

static int request[2], reply[2];

static bool pass_turn(int pipe_end) {
    ssize_t count;
    while ((count = write(pipe_end, "", 1)) < 0 && errno == EINTR) continue;
    return count == 1;
}

static bool await_turn(int pipe_end) {
    char token;
    ssize_t count;
    while ((count = read(pipe_end, &token, 1)) < 0 && errno == EINTR) continue;
    return count == 1;
}

static void stay_on_this_cpu(void) {
    int cpu = sched_getcpu();
    cpu_set_t only;
    CPU_ZERO(&only);
    if (cpu >= 0) CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        ctaudit_fail("cannot be kept on one CPU", "");
}

void ctaudit_start_decoy(void (*run)(void)) {
    stay_on_this_cpu();
    if (pipe(request) != 0 || pipe(reply) != 0) ctaudit_fail("cannot open a pipe", "");
    if (ctaudit_fork() == 0) {
        while (await_turn(request[0])) {
            run();
            pass_turn(reply[1]);
        }
        _exit(0);
    }
    close(reply[1]); /* So that its death ends our wait. */
}

void ctaudit_run_decoy(void) {
    int saved = errno;
    if (!pass_turn(request[1]) || !await_turn(reply[0]))
        ctaudit_fail("ended early in a second process", "");
    errno = saved;
}
