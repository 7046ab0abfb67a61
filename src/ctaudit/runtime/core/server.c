/* The fork server: lists the targets, then runs each command in a process of its own. */
#include "../runtime.h"

#include <errno.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *name, *file;
    int line;
    void (*body)(size_t);
    const size_t *value;
    ctaudit_style style;
    ctaudit_launcher launch;
} target;

enum { MAX_WORDS = 32, MAX_STAND_INS = 256 };

/* The tool looks for this before it starts a program that it did not build. */
__attribute__((used)) static const char stamp[] = "ctaudit runtime, protocol 7";

static const ctaudit_mode idle_mode = {.name = "idle"};
const ctaudit_mode *ctaudit_current_mode = &idle_mode;

size_t ctaudit_stack_offset;
uintptr_t ctaudit_stack_top;

static ctaudit_mode *modes;
static target *targets;
static size_t target_count;
static const target *current_target;
static uintptr_t stand_ins[MAX_STAND_INS][4];
static size_t stand_in_count;
static char *words[MAX_WORDS];
static size_t word_count;
static bool has_early_secrets;

void ctaudit_register_mode(ctaudit_mode *mode) {
    mode->next = modes;
    modes = mode;
}

void ctaudit_register(const char *name, const char *file, int line, void (*body)(size_t),
                      const size_t *values, size_t value_count) {
    size_t added = values ? value_count : 1;
    target *grown = realloc(targets, (target_count + added) * sizeof *targets);
    if (!grown) abort();
    targets = grown;
    for (size_t i = 0; i < added; i++)
        targets[target_count++] =
            (target){name, file, line, body, values ? values + i : NULL, CTAUDIT_DECLARED, NULL};
}

void ctaudit_register_own(ctaudit_style style, void (*body)(size_t), const size_t *values,
                          size_t value_count, ctaudit_launcher launch) {
    size_t first = target_count;
    ctaudit_register(program_invocation_short_name, "", 0, body, values, value_count);
    for (size_t i = first; i < target_count; i++) {
        targets[i].style = style;
        targets[i].launch = launch;
    }
}

ctaudit_style ctaudit_target_style(void) {
    return current_target->style;
}

bool ctaudit_is_mode(const char *name) {
    return strcmp(ctaudit_current_mode->name, name) == 0;
}

static size_t target_value(void) {
    return current_target->value ? *current_target->value : 0;
}

static bool has_declared_target(void) {
    static const char control[] = "ctaudit_control_";
    for (size_t i = 0; i < target_count; i++)
        if (strncmp(targets[i].name, control, sizeof control - 1) != 0) return true;
    return false;
}

void ctaudit_stand_in(void (*fast)(void), void (*specification)(void), size_t argument_count,
                      size_t result_size) {
    const uintptr_t fields[] = {(uintptr_t)fast, (uintptr_t)specification, argument_count,
                                result_size};
    if (stand_in_count < MAX_STAND_INS) memcpy(stand_ins[stand_in_count++], fields, sizeof fields);
}

const char *ctaudit_option_text(const char *key, const char *fallback) {
    size_t length = strlen(key);
    for (size_t i = 2; i < word_count; i++)
        if (strncmp(words[i], key, length) == 0 && words[i][length] == '=')
            return words[i] + length + 1;
    return fallback;
}

int64_t ctaudit_option(const char *key, int64_t fallback) {
    const char *text = ctaudit_option_text(key, NULL);
    return text ? strtoll(text, NULL, 10) : fallback;
}

/* The first backtrace loads a library, which neither a signal handler nor an event can wait for. */
static void load_unwinder(void) {
    void *frame;
    if (!ctaudit_has_seccomp_filter) backtrace(&frame, 1);
}

void ctaudit_fail(const char *cause, const char *detail) {
    load_unwinder();
    ctaudit_event_begin("failed");
    ctaudit_event_text("cause", cause);
    ctaudit_event_text("detail", detail);
    ctaudit_event_stack();
    ctaudit_event_end();
    _exit(0);
}

/* Calls body(value) with the callee-saved registers cleared, so that nothing of the driver's state
 * shows in the target. The stack starts `offset` bytes below a page boundary. Code such as memcmp
 * takes other paths by alignment, and so every engine and every process sees the same one. */
void ctaudit_enter_target(size_t value, void (*body)(size_t), size_t offset, uintptr_t *top);
__asm__(".pushsection .text\n"
        ".globl ctaudit_enter_target\n"
        ".type ctaudit_enter_target, @function\n"
        "ctaudit_enter_target:\n"
        ".cfi_startproc\n"
        ".cfi_undefined rip\n" /* Call stacks end here. */
        "push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, %rax; and $-4096, %rsp; sub %rdx, %rsp; push %rax; push %rax\n"
        "mov %rsp, (%rcx)\n"
        "xor %ebx, %ebx; xor %ebp, %ebp; xor %r12d, %r12d\n"
        "xor %r13d, %r13d; xor %r14d, %r14d; xor %r15d, %r15d\n"
        "call *%rsi\n"
        "mov (%rsp), %rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size ctaudit_enter_target, . - ctaudit_enter_target\n"
        ".popsection");

static void classify_early_secrets(size_t unused) {
    (void)unused;
    has_early_secrets = false; /* From here on, the engines follow them. */
    ctaudit_classify_early_secrets();
}

void ctaudit_run_target(void) {
    if (has_early_secrets && current_target->style == CTAUDIT_DECLARED)
        ctaudit_enter_target(0, classify_early_secrets, ctaudit_stack_offset, &ctaudit_stack_top);
    ctaudit_enter_target(target_value(), current_target->body, ctaudit_stack_offset,
                         &ctaudit_stack_top);
    if (ctaudit_run_depth != 0) ctaudit_fail("left CT_RUN by return, break or goto", "");
}

bool ctaudit_is_forking;

int ctaudit_fork(void) {
    ctaudit_is_forking = true;
    pid_t parent = getpid(), child = ctaudit_libc_fork();
    ctaudit_is_forking = false;
    if (child < 0) ctaudit_fail("cannot fork", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent) _exit(1);
    }
    return child;
}

static void describe_program(void) {
    for (size_t i = 0; i < target_count; i++) {
        ctaudit_event_begin("target");
        ctaudit_event_text("name", targets[i].name);
        ctaudit_event_text("file", targets[i].file);
        ctaudit_event_int("line", targets[i].line);
        ctaudit_event_int("body", (int64_t)(uintptr_t)targets[i].body);
        ctaudit_event_int("style", targets[i].style);
        if (targets[i].value) ctaudit_event_int("value", (int64_t)*targets[i].value);
        ctaudit_event_end();
    }
    for (size_t i = 0; i < stand_in_count; i++) {
        ctaudit_event_begin("stand_in");
        ctaudit_event_addresses("fields", stand_ins[i], COUNT_OF(stand_ins[i]));
        ctaudit_event_end();
    }
    ctaudit_report_cpu();
    ctaudit_event_begin("ready");
    ctaudit_event_text("runtime", stamp);
    ctaudit_event_end();
}

static bool read_command(void) {
    static char line[8192];
    size_t length = 0;
    while (length == 0 || line[length - 1] != '\n') {
        ssize_t got = read(ctaudit_channel, line + length, sizeof line - 1 - length);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) return false;
        length += (size_t)got;
    }
    line[length] = '\0';
    char *rest = NULL;
    word_count = 0;
    for (char *word = strtok_r(line, " \n", &rest); word && word_count < MAX_WORDS;
         word = strtok_r(NULL, " \n", &rest))
        words[word_count++] = word;
    return word_count >= 2;
}

static const ctaudit_mode *commanded_mode;

static _Noreturn void drive_and_end(void) {
    ctaudit_current_mode = commanded_mode;
    commanded_mode->drive();
    ctaudit_event("done");
    _exit(0);
}

static _Noreturn void run_command(void) {
    setpgid(0, 0);
    ctaudit_event_begin("started");
    ctaudit_event_int("pid", getpid());
    ctaudit_event_end();

    const ctaudit_mode *mode = modes;
    while (mode && strcmp(mode->name, words[0]) != 0) mode = mode->next;
    size_t index = strtoul(words[1], NULL, 10);
    if (!mode || index >= target_count) ctaudit_fail("the runtime does not know mode", words[0]);
    commanded_mode = mode;
    current_target = &targets[index];
    if (current_target->launch) current_target->launch(target_value(), drive_and_end);
    drive_and_end();
}

/* A child that may stop itself is then left as it is, until the command "wake PID". */
static void await(pid_t child, int options) {
    int status = 0;
    while (waitpid(child, &status, options) < 0 && errno == EINTR) continue;
    if (WIFSTOPPED(status)) {
        ctaudit_event("parked");
        return;
    }
    kill(-child, SIGKILL); /* Whatever the target left running. */
    ctaudit_event_begin("ended");
    ctaudit_event_int("status", WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status));
    ctaudit_event_end();
}

int ctaudit_serve(void) {
    if (ctaudit_channel < 0) {
        (void)fputs("This program holds ctaudit targets. Run it with `ctaudit check`.\n", stderr);
        return 2;
    }
    /* What was drawn becomes secret when a target starts. A mark asks for more: for new inputs. */
    has_early_secrets = ctaudit_find_early_secrets(NULL);
    if (has_early_secrets && ctaudit_early_mark)
        ctaudit_fail("a constructor marks a secret, which no engine could follow from there; "
                     "mark it in the target, or in main",
                     ctaudit_early_mark);
    ctaudit_current_mode = &idle_mode;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* With a buffer already there, printf makes no system call but write. */
    static char output[BUFSIZ];
    (void)setvbuf(stdout, output, _IOLBF, sizeof output);
    load_unwinder();
    if (ctaudit_register_dudect)
        ctaudit_register_dudect();
    else if (!has_declared_target() && ctaudit_has_main())
        ctaudit_register_main();
    describe_program();

    while (read_command()) {
        if (strcmp(words[0], "wake") == 0) {
            pid_t child = (pid_t)strtol(words[1], NULL, 10);
            kill(child, SIGCONT);
            await(child, WUNTRACED);
            continue;
        }
        pid_t child = ctaudit_fork();
        if (child == 0) run_command();
        await(child, ctaudit_option("stops", 0) ? WUNTRACED : 0);
    }
    _exit(0);
}

/* ctaudit links with --wrap=main, so that code under test may keep a main of its own. */
int __wrap_main(void) { // NOLINT(bugprone-reserved-identifier)
    return ctaudit_serve();
}

__attribute__((weak, alias("ctaudit_serve"))) int main(void);
