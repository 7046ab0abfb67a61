/* tracer LOG MIB COMMAND...
 *
 * Runs a build command, and appends to LOG each path that it or a descendant looks at. A record is
 * one letter, the absolute path and a NUL; toolchain/tracing.py explains the letters.
 * Each of those processes may take MIB mebibytes of memory. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum { LOOKS, OPENS, WRITES, LISTS, ESCAPES } action;

/* Older headers lack these numbers. */
enum { STATX = 332, IO_URING_SETUP = 425, OPENAT2 = 437, FACCESSAT2 = 439 };
enum { NONE = -1, PAGE = 4096 };

/* `folder` and `path` count the call's arguments. The flags of an open follow its path. */
static const struct call {
    unsigned number;
    action does;
    int folder, path;
} calls[] = {
    {SYS_open, OPENS, NONE, 0},
    {SYS_openat, OPENS, 0, 1},
    {OPENAT2, LOOKS, 0, 1},
    {SYS_stat, LOOKS, NONE, 0},
    {SYS_lstat, LOOKS, NONE, 0},
    {SYS_newfstatat, LOOKS, 0, 1},
    {STATX, LOOKS, 0, 1},
    {SYS_access, LOOKS, NONE, 0},
    {SYS_faccessat, LOOKS, 0, 1},
    {FACCESSAT2, LOOKS, 0, 1},
    {SYS_readlink, LOOKS, NONE, 0},
    {SYS_readlinkat, LOOKS, 0, 1},
    {SYS_execve, LOOKS, NONE, 0},
    {SYS_execveat, LOOKS, 0, 1},
    {SYS_chdir, LOOKS, NONE, 0},
    {SYS_creat, WRITES, NONE, 0},
    {SYS_rename, WRITES, NONE, 1},
    {SYS_renameat, WRITES, 2, 3},
    {SYS_renameat2, WRITES, 2, 3},
    {SYS_getdents, LISTS, 0, NONE},
    {SYS_getdents64, LISTS, 0, NONE},
    {SYS_connect, ESCAPES, NONE, NONE},
    {IO_URING_SETUP, ESCAPES, NONE, NONE},
};
enum { CALL_COUNT = sizeof calls / sizeof *calls };

static FILE *log_file;

static void record(char letter, const char *path) {
    (void)fprintf(log_file, "%c%s%c", letter, path, 0);
}

/* From here on, each of the calls above stops the process for its tracer. */
static int install_filter(void) {
    struct sock_filter steps[CALL_COUNT + 5] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, AUDIT_ARCH_X86_64, 0, CALL_COUNT + 1),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    };
    for (size_t i = 0; i < CALL_COUNT; i++)
        steps[3 + i] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i].number, CALL_COUNT - i, 0);
    steps[CALL_COUNT + 3] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    steps[CALL_COUNT + 4] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_TRACE);
    struct sock_fprog filter = {CALL_COUNT + 5, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

/* Where the system forbids tracing, the command runs all the same and the log says so. */
static _Noreturn void become(char **command) {
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) || raise(SIGSTOP) || install_filter()) record('?', "");
    (void)fflush(log_file);
    execvp(command[0], command);
    (void)fprintf(stderr, "cannot run %s: %s\n", command[0], strerror(errno));
    _exit(127);
}

/* Reads the link /proc/PID/NAME, and returns its length or -1. */
static ssize_t read_link(pid_t pid, const char *name, char target[PATH_MAX]) {
    char link[64];
    (void)snprintf(link, sizeof link, "/proc/%d/%s", pid, name);
    ssize_t length = readlink(link, target, PATH_MAX - 1);
    target[length < 0 ? 0 : length] = '\0';
    return length;
}

static ssize_t read_folder(pid_t pid, int descriptor, char folder[PATH_MAX]) {
    char name[32];
    (void)snprintf(name, sizeof name, "fd/%d", descriptor);
    return read_link(pid, descriptor == AT_FDCWD ? "cwd" : name, folder);
}

/* It is read in two parts, since the page after the string's end may not be mapped. */
static int read_string(pid_t pid, size_t address, char text[PATH_MAX]) {
    size_t first = PAGE - address % PAGE;
    struct iovec ours = {text, PATH_MAX};
    struct iovec theirs[] = {{(void *)address, first},
                             {(void *)(address + first), PATH_MAX - first}};
    ssize_t length = process_vm_readv(pid, &ours, 1, theirs, 2, 0);
    return length > 0 && memchr(text, 0, (size_t)length) ? 0 : -1;
}

static char letter_of(const char *path) {
    struct stat status;
    if (stat(path, &status)) return 'm';
    return S_ISDIR(status.st_mode) ? 'd' : 'f';
}

/* Returns -1 if the log cannot tell what the call depends on. */
static int record_call(pid_t pid) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, pid, 0, &registers)) return -1;
    const size_t arguments[] = {registers.rdi, registers.rsi, registers.rdx, registers.r10};
    const struct call *call = calls;
    while (call < calls + CALL_COUNT && call->number != registers.orig_rax) call++;
    if (call == calls + CALL_COUNT || call->does == ESCAPES) return -1;

    char folder[PATH_MAX] = "", name[PATH_MAX] = "", path[2 * PATH_MAX];
    if (call->path != NONE) {
        if (!arguments[call->path]) return 0;
        if (read_string(pid, arguments[call->path], name)) return -1;
        if (!*name) return 0; /* It asks about a file that is open already. */
    }
    int descriptor = call->folder == NONE ? AT_FDCWD : (int)arguments[call->folder];
    if (*name != '/' && read_folder(pid, descriptor, folder) < 0) return -1;
    (void)snprintf(path, sizeof path, "%s%s%s", folder, *folder && *name ? "/" : "", name);

    if (call->does == LISTS)
        record('l', path);
    else if (call->does == WRITES ||
             (call->does == OPENS && arguments[call->path + 1] & (O_WRONLY | O_CREAT | O_TRUNC)))
        record('w', path);
    else
        record(letter_of(path), path);
    return 0;
}

/* Returns the status of the child, once it has ended. */
static int follow(pid_t child) {
    const long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK |
                         PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL;
    for (;;) {
        int status = 0;
        pid_t pid = waitpid(-1, &status, __WALL);
        if (pid < 0) return W_EXITCODE(127, 0);
        if (!WIFSTOPPED(status)) {
            if (pid == child) return status;
            continue;
        }
        int event = status >> 16;
        long signal_number = event || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status);
        char program[PATH_MAX];
        if (event == PTRACE_EVENT_SECCOMP && record_call(pid)) record('?', "");
        if (event == PTRACE_EVENT_EXEC)
            record(read_link(pid, "exe", program) < 0 ? '?' : 'x', program);
        if (!event && pid == child) ptrace(PTRACE_SETOPTIONS, pid, 0, options);
        ptrace(PTRACE_CONT, pid, 0, signal_number);
    }
}

/* This limit leaves out the address space that a program only reserves. A lower one stays. */
static int limit_memory(const char *mebibytes) {
    struct rlimit limit;
    rlim_t most = strtoul(mebibytes, NULL, 10) << 20;
    if (getrlimit(RLIMIT_DATA, &limit)) return -1;
    if (limit.rlim_cur > most) limit.rlim_cur = most;
    return setrlimit(RLIMIT_DATA, &limit);
}

int main(int count, char **words) {
    log_file = count > 3 && !limit_memory(words[2]) ? fopen(words[1], "ae") : NULL;
    pid_t child = log_file ? fork() : -1;
    if (child == 0) become(words + 3);
    int status = child < 0 ? 0 : follow(child);
    if (child < 0 || ferror(log_file) || fclose(log_file)) {
        perror("cannot trace the build");
        return 127;
    }
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    (void)signal(WTERMSIG(status), SIG_DFL);
    return raise(WTERMSIG(status)) + 127;
}
