/* Internals of the runtime that is linked into every harness.
 *
 * The program is a fork server. It reads one command a line, "MODE TARGET key=value ...", forks,
 * and lets that mode drive that target in the child. Both answer with JSON events, one a line. */
#ifndef CTAUDIT_RUNTIME_H
#define CTAUDIT_RUNTIME_H

#define _GNU_SOURCE
#include "marks.h"

#include <link.h>
#include <signal.h>
#include <ucontext.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { CTAUDIT_PAGE = 4096 };

/* The runtime calls these by their other names, so a program that imports them uses them itself. */
int ctaudit_libc_fork(void) __asm__("__fork");
int ctaudit_libc_sigaction(int number, const struct sigaction *action,
                           struct sigaction *old) __asm__("__sigaction");

/* server.c */

/* What one engine does with the calls of a harness. Only `name` and `drive` are required. */
typedef struct ctaudit_mode {
    const char *name;
    /* Calls ctaudit_run_target as often as it needs, and reports through events. */
    void (*drive)(void);
    /* Defaults to ctaudit_input_fill. */
    void (*fill)(void *bytes, size_t size, ctaudit_role role, const char *text);
    void (*classify)(void *bytes, size_t size, const char *text);
    /* `place` lies in the program's instruction that asks for it; it is 0 if the runtime asks. */
    void (*declassify)(void *bytes, size_t size, uintptr_t place);
    void (*output)(const void *bytes, size_t size);
    void (*equal)(const void *left, const void *right, size_t size);
    /* Around the outermost CT_RUN. */
    void (*begin)(void);
    void (*end)(void);
    /* Defaults to ctaudit_input_class. */
    int (*choose_class)(void);
    /* Called when rdrand or rdseed has run, after `fill` has made its result. */
    void (*hardware_random)(void);
    /* For a mode that follows secrets itself: which bits of this byte depend on one. */
    uint8_t (*secret_bits)(uintptr_t address);
    /* Sees each trap (traps.c) first. It returns true if it has dealt with it. */
    bool (*intercept_trap)(siginfo_t *info, void *context);
    /* If set, a request to declassify soon stops trapping, as a trap is slow; see traps.c. */
    bool retire_declassify_traps;
    struct ctaudit_mode *next;
} ctaudit_mode;

void ctaudit_register_mode(ctaudit_mode *mode);

#define CTAUDIT_MODE(...)                                          \
    __attribute__((constructor)) static void register_mode(void) { \
        static ctaudit_mode mode = {__VA_ARGS__};                  \
        ctaudit_register_mode(&mode);                              \
    }

/* The mode that drives this process; one without hooks in the server itself. */
extern const ctaudit_mode *ctaudit_current_mode;

/* The value of "key=value" in the current command, or the fallback. */
int64_t ctaudit_option(const char *key, int64_t fallback);
const char *ctaudit_option_text(const char *key, const char *fallback);
bool ctaudit_is_mode(const char *name);
/* The target's stack starts this many bytes below a page boundary. */
extern size_t ctaudit_stack_offset;
/* Where it started in the latest call. */
extern uintptr_t ctaudit_stack_top;
/* The stack pointer of the function that has last entered CT_RUN, or null. */
extern const uint8_t *ctaudit_run_frame;
void ctaudit_run_target(void);
int ctaudit_serve(void);

/* A WHOLE target is a program's main, and can run only once in a process. */
typedef enum { CTAUDIT_DECLARED, CTAUDIT_WHOLE, CTAUDIT_DUDECT } ctaudit_style;
/* Prepares the process for the target with this value, and then calls `drive`, which ends it. */
typedef void (*ctaudit_launcher)(size_t value, void (*drive)(void));

/* Registers a target that is named after the program. */
void ctaudit_register_own(ctaudit_style style, void (*body)(size_t), const size_t *values,
                          size_t value_count, ctaudit_launcher launch);
ctaudit_style ctaudit_target_style(void);
/* Forks a process that cannot outlive this one. */
int ctaudit_fork(void);
/* Set meanwhile, for the handlers of pthread_atfork. */
extern bool ctaudit_is_forking;

/* harness.c */

extern int ctaudit_run_depth;

/* A CT_RUN with no statement. */
void ctaudit_run_nothing(void);

/* early.c */

/* From now until a mode drives the process, secrets are early ones. */
void ctaudit_watch_early_secrets(void);
/* The name of the first that was marked, and whether any was drawn from the system. */
extern const char *ctaudit_early_mark;
extern bool ctaudit_has_early_draws;
/* A runtime whose process is too large to compare with a copy defines this as false. */
extern bool ctaudit_can_compare_memory;
bool ctaudit_is_early_copy(void);
/* Finds the memory that depends on them, and returns whether there is any.
 * The stack counts from `live_stack` up, and not at all if that is null. */
bool ctaudit_find_early_secrets(const void *live_stack);
void ctaudit_classify_early_secrets(void);

/* devices.c */

void ctaudit_watch_random_devices(void);
/* The name of the source of random bytes that a system call asks for, or NULL if it is none. */
const char *ctaudit_entropy_source(long number, const long argument[6]);
/* Does the work of such a call, and returns its result. */
long ctaudit_draw_for_call(long number, const long argument[6], const char *source);

/* declassified.c */

void ctaudit_note_declassified(uintptr_t place, size_t size);
/* One event for each place and side of CT_RUN, then "all_declassified" if none is missing. */
void ctaudit_report_declassified(void);

/* program.c */

/* Set until the first mark of a WHOLE target, which begins its CT_RUN. */
extern bool ctaudit_run_is_pending;
extern int ctaudit_main_status;
bool ctaudit_has_main(void);
void ctaudit_register_main(void);
/* Returns when the program's main does, or calls exit. */
void ctaudit_call_main(void);
/* Where exit goes when it is called outside that. */
_Noreturn void ctaudit_exit_early(int status);

/* dudect/dudect.c, which only dudect programs link */

__attribute__((weak)) void ctaudit_register_dudect(void);

/* seccomp.c */

extern bool ctaudit_has_seccomp_filter;
void ctaudit_install_seccomp_filter(void);

/* events.c */

/* The no-op tells the tool that this system call is the runtime's, and is not to trap. */
#define CTAUDIT_SYSCALL "syscall; nopl 0x64617463(%%rax)"

/* Goes straight to the kernel, and returns its result. */
long ctaudit_system_call(long number, const long argument[6]);
extern int ctaudit_channel;
/* Set in a child that runs on altered secrets. It ends where it would send an event. */
extern bool ctaudit_is_silent;
void ctaudit_event_begin(const char *name);
void ctaudit_event_int(const char *key, int64_t value);
void ctaudit_event_text(const char *key, const char *text);
void ctaudit_event_hex(const char *key, const void *bytes, size_t size);
void ctaudit_event_addresses(const char *key, const uintptr_t *addresses, size_t count);
/* The return addresses of the callers, innermost first, under the key "stack". */
void ctaudit_event_stack(void);
void ctaudit_event_end(void);
/* An event without fields. Any event shows the tool that the target has not hung. */
void ctaudit_event(const char *name);
/* Ends an event that is a question. Returns how many words the tool's answer has. */
size_t ctaudit_ask(void);
uintptr_t ctaudit_next_answer(void);

/* features.c */

/* Each gives a trapped instruction the answer that the tool chooses, and steps over it. */
void ctaudit_serve_cpuid(greg_t *registers);
void ctaudit_serve_xgetbv(greg_t *registers);

/* probes.c */

/* Keeps SIGILL for the runtime. If `poses`, what an older CPU lacks raises it for the program. */
void ctaudit_watch_probes(bool poses);
/* Puts back what has been overwritten for that. */
void ctaudit_restore_lacked(void);
/* Overwrites it anew in the modules that are loaded, if the program would survive the signal. */
void ctaudit_update_lacked(void);
/* Whether an instruction is overwritten. */
bool ctaudit_is_lacked(greg_t address);
/* Calls the program's handler of SIGILL, and returns false if it has none. */
bool ctaudit_pass_on_trap(siginfo_t *info, void *context);

/* replaced_file.c */

/* Makes a file of this name, in any folder, open as `replacement`, if the tool sees a need. */
void ctaudit_replace_file(const char *name, const char *replacement);

/* inputs.c */

typedef enum { CTAUDIT_UNIFORM, CTAUDIT_ZEROS, CTAUDIT_ONES, CTAUDIT_EDGES } ctaudit_pattern;

typedef struct {
    ctaudit_pattern secret_pattern, public_pattern;
    uint64_t secret_seed, public_seed;
    int class_bit;
} ctaudit_input;

/* One step of SplitMix64. */
uint64_t ctaudit_next_random(uint64_t *state);
uint64_t ctaudit_digest(uint64_t digest, const void *bytes, size_t size);
void ctaudit_fill_pattern(void *bytes, size_t size, ctaudit_pattern pattern, uint64_t *state);
void ctaudit_input_select(ctaudit_input input);
void ctaudit_input_fill(void *bytes, size_t size, ctaudit_role role, const char *text);
/* The same, but no mark's bytes depend on the sizes of earlier ones. So a target that works on more
 * blocks than another gets the same first blocks, in each of its inputs. */
void ctaudit_fill_apart(void *bytes, size_t size, ctaudit_role role, const char *text);
int ctaudit_input_class(void);
/* Selects each of the standard inputs in turn (options "inputs" and "seed") and calls `run`: twice,
 * if the target asks for its class. */
void ctaudit_for_each_input(void (*run)(void));

/* clocks.c */

/* From now on the clocks start at this time, and move only when they are read. */
void ctaudit_script_clocks(int64_t seconds);

/* filter.c */

/* The tool writes this (execution/native.py). */
typedef struct {
    /* How many executions have passed since the last stop. */
    uint64_t passed;
    /* The breakpoint, and the byte that it replaces. */
    uint64_t site, original;
    /* So many of the executions under the callers pass too. */
    uint64_t to_skip, caller_count;
    struct {
        uint64_t slot, return_address;
    } callers[32];
} ctaudit_breakpoint_filter;

extern ctaudit_breakpoint_filter ctaudit_filter;
/* Returns true if it has dealt with this SIGTRAP. */
bool ctaudit_filter_trap(greg_t *registers);

/* patch.c */

typedef struct {
    uint8_t code[12];
} ctaudit_jump;

ctaudit_jump ctaudit_jump_to(uintptr_t address);
void ctaudit_protect(void *bytes, size_t size, int protection);
void ctaudit_make_writable(void *bytes, size_t size);
/* The code stays writable. */
void ctaudit_patch_code(void *code, const void *bytes, size_t size);
/* Makes a function jump to another. */
void ctaudit_divert(uintptr_t function, uintptr_t replacement);

/* traps.c */

/* Set while any Valgrind request is trapped. */
extern bool ctaudit_has_requests;
/* Makes inline Valgrind requests, rdrand and rdseed call the current mode. */
void ctaudit_install_traps(void);
void ctaudit_remove_traps(void);
/* Adds the start of each loaded module to an event. */
void ctaudit_event_modules(void);
/* In a mode that retires them, lets each request to declassify trap this often inside CT_RUN, and
 * as often outside. Call it again on crossing over. A request always traps on its first use. */
void ctaudit_ration_declassify_traps(unsigned uses);
/* Runs `handler` on a stack of its own, so that it survives an overflow and leaves no residue. */
void ctaudit_handle_signal(int number, void (*handler)(int, siginfo_t *, void *));
/* While a trap is served, the registers that the program will go on with. */
extern greg_t *ctaudit_trapped_registers;

/* secret_use.c */

/* Clears the caller-saved registers and starts stepping. */
void ctaudit_start_stepping(int has_avx, int has_avx512);

/* crash.c */

void ctaudit_report_crashes(void);
void ctaudit_report_crash(int number, siginfo_t *info, void *context);

/* requests.c */

#define CTAUDIT_MEMCHECK_DONE UINTPTR_MAX

/* Answers the request that stands at `place` in the program. */
uintptr_t ctaudit_serve_request(const uintptr_t words[6], uintptr_t fallback, uintptr_t place);
void ctaudit_remember_mark(const volatile void *bytes, size_t size, bool is_secret);

/* valgrind.c */

enum {
    CTAUDIT_RUNNING_ON_VALGRIND = 0x1001,
    CTAUDIT_DISCARD_TRANSLATIONS = 0x1002,
    CTAUDIT_COUNT_ERRORS = 0x1201,
    CTAUDIT_CHANGE_ERROR_DISABLEMENT = 0x1801,
    CTAUDIT_MAKE_MEM_NOACCESS = 0x4d430000,
    CTAUDIT_MAKE_MEM_UNDEFINED = 0x4d430001,
    CTAUDIT_MAKE_MEM_DEFINED = 0x4d430002,
    CTAUDIT_CHECK_MEM_IS_DEFINED = 0x4d430005,
    CTAUDIT_GET_VBITS = 0x4d430008,
    CTAUDIT_SET_VBITS = 0x4d430009,
    CTAUDIT_MAKE_MEM_DEFINED_IF_ADDRESSABLE = 0x4d43000b,
    CTAUDIT_ENABLE_ADDRESS_ERRORS = 0x4d43000d,
    CTAUDIT_DISABLE_ADDRESS_ERRORS = 0x4d43000e,
};

/* Passes six words to Valgrind. Without Valgrind it returns the fallback. */
uintptr_t ctaudit_valgrind_call(const uintptr_t *words, uintptr_t fallback);
uintptr_t ctaudit_valgrind_request(uintptr_t code, uintptr_t first, uintptr_t second);

/* cpu.c */

/* Which registers the system keeps: XCR0, or 0 on a CPU without AVX. No posing changes this. */
uint64_t ctaudit_kept_state(void);
/* The features that cpuid shows this process, and its answers for the leaves that tell CPUs apart.
 */
void ctaudit_report_cpu(void);

static inline uint64_t ctaudit_ticks(void) {
    uint32_t low, high;
    __asm__ __volatile__("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

#endif
