/* Ends a process that looks outside itself. A target that runs to its end under this filter
 * depends on no file, so its results can be kept. */
#include "../runtime.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool ctaudit_has_seccomp_filter;

static const unsigned harmless[] = {
    SYS_read,         SYS_fstat,
    SYS_write,        SYS_writev,
    SYS_brk,          SYS_mmap,
    SYS_mremap,       SYS_munmap,
    SYS_mprotect,     SYS_madvise,
    SYS_mlock,        SYS_munlock,
    SYS_futex,        SYS_getrandom,
    SYS_getpid,       SYS_getppid,
    SYS_gettid,       SYS_clone,
    SYS_wait4,        SYS_kill,
    SYS_setpgid,      SYS_prctl,
    SYS_prlimit64,    SYS_exit,
    SYS_exit_group,   SYS_set_robust_list,
    SYS_sigaltstack,  SYS_rt_sigaction,
    SYS_rt_sigreturn, SYS_rt_sigprocmask,
};

void ctaudit_install_seccomp_filter(void) {
    enum { COUNT = COUNT_OF(harmless) };
    struct sock_filter steps[COUNT + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    for (size_t i = 0; i < COUNT; i++)
        steps[1 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, harmless[i], COUNT - i, 0);
    steps[COUNT + 1] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS);
    steps[COUNT + 2] = (struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    struct sock_fprog filter = {COUNT_OF(steps), steps};
    /* A death by this filter is no crash, and should leave no core. */
    prctl(PR_SET_DUMPABLE, 0);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) _exit(1);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) _exit(1);
    ctaudit_has_seccomp_filter = true;
}
