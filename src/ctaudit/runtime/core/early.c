/* Secrets that arise before any engine watches: in a constructor, or in a dudect program's main.
 *
 * No engine can follow what is computed from them there. So the process forks into copies at the
 * first one, and each copy goes on with other values. When the target is about to start, the tool
 * compares their memory. The bytes in which they differ are those that depend on such a secret. */
#include "../runtime.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first copy keeps the real values, and so shows what differs for other reasons, such as a
 * process id. The second gets every bit inverted, and the rest get random bits. */
enum { CONTROL = 1, INVERTED, COPIES = 5, MAX_RANGES = 1 << 16 };

static uintptr_t copies[COPIES];
static unsigned copy_number;
static uint64_t values, noise;
static const char *first_name;
static bool wants_copies;

const char *ctaudit_early_mark;
bool ctaudit_has_early_draws;
__attribute__((weak)) bool ctaudit_can_compare_memory = true;

static struct range {
    void *start;
    size_t size;
} *ranges;
static size_t range_count;
static const char *ranges_name;

bool ctaudit_is_early_copy(void) {
    return copy_number != 0;
}

/* One at a time, each runs until it stops in ctaudit_find_early_secrets. */
static void fork_copies(void) {
    /* The kernel writes the number of a thread's CPU into its memory, so they all share one. */
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    for (unsigned number = CONTROL; number <= COPIES; number++) {
        /* The C library's fork would run the program's handlers. */
        pid_t copy = (pid_t)ctaudit_system_call(SYS_fork, (const long[6]){0});
        if (copy < 0) ctaudit_fail("cannot fork", "");
        if (copy == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            sched_setaffinity(0, sizeof one_cpu, &one_cpu);
            ctaudit_is_silent = true;
            noise = copy_number = number;
            return;
        }
        int status = 0;
        while (waitpid(copy, &status, WUNTRACED) < 0 && errno == EINTR) continue;
        if (!WIFSTOPPED(status)) return;
        copies[number - 1] = (uintptr_t)copy;
    }
}

static void classify(void *bytes, size_t size, const char *text) {
    if (ctaudit_is_drawing)
        ctaudit_has_early_draws = true;
    else if (!ctaudit_early_mark)
        ctaudit_early_mark = text;
    if (wants_copies && !first_name) {
        first_name = text;
        fork_copies();
    }
    if (copy_number <= CONTROL) return;
    ctaudit_make_writable(bytes, size);
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] ^= copy_number == INVERTED ? 0xff : ctaudit_next_random(&noise);
}

static void fill(void *bytes, size_t size, ctaudit_role role, const char *text) {
    if (role == CTAUDIT_PUBLIC)
        ctaudit_fail("asks for public input before its target starts; ask in the target", text);
    ctaudit_fill_pattern(bytes, size, CTAUDIT_UNIFORM, &values);
    classify(bytes, size, text);
}

void ctaudit_watch_early_secrets(void) {
    static const ctaudit_mode early = {.name = "early", .fill = fill, .classify = classify};
    ctaudit_current_mode = &early;
    wants_copies = ctaudit_can_compare_memory && !ctaudit_has_seccomp_filter;
    first_name = NULL;
}

bool ctaudit_find_early_secrets(const void *live_stack) {
    wants_copies = false;
    if (!first_name) return false;
    if (copy_number) kill(getpid(), SIGSTOP);
    if (!copies[COPIES - 1])
        ctaudit_fail("ends early for other values of a secret that precedes the target",
                     first_name);
    ctaudit_event_begin("compare");
    ctaudit_event_int("pid", getpid());
    ctaudit_event_addresses("copies", copies, COPIES);
    ctaudit_event_int("frame", (int64_t)(uintptr_t)__builtin_frame_address(0));
    ctaudit_event_int("live_stack", (int64_t)(uintptr_t)live_stack);
    range_count = ctaudit_ask() / 2;
    if (range_count > MAX_RANGES)
        ctaudit_fail("spreads a secret that precedes the target over too many places", first_name);
    ranges = mmap(NULL, MAX_RANGES * sizeof *ranges, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON,
                  -1, 0);
    if (ranges == MAP_FAILED) ctaudit_fail("ran out of memory", "");
    for (size_t i = 0; i < range_count; i++) {
        ranges[i].start = (void *)ctaudit_next_answer();
        ranges[i].size = ctaudit_next_answer();
    }
    for (size_t i = 0; i < COPIES; i++) {
        kill((pid_t)copies[i], SIGKILL);
        waitpid((pid_t)copies[i], NULL, 0);
    }
    ranges_name = first_name;
    return range_count > 0;
}

void ctaudit_classify_early_secrets(void) {
    ctaudit_is_drawing = true;
    for (size_t i = 0; i < range_count; i++)
        ctaudit_classify_named(ranges[i].start, ranges[i].size, ranges_name);
    ctaudit_is_drawing = false;
}
