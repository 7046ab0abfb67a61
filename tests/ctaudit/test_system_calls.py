"""What `prove` makes of files, limits, signals and clocks. A name starts with its verdict."""

import pytest
from support import check

COMMON = """
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>
#define APART __attribute__((noipa)) static
#define LEAK_IF(condition) if (condition) sink = table[key & 255]
#define OPEN int d = open("settings", O_RDONLY); char c[9] = {0}
static volatile uint8_t table[256], sink;
static int kept;
APART void handle(int number) {}
APART int mode(void) {
    int value = -1;
    FILE *f = fopen("settings", "r");
    if (f) fscanf(f, "mode=%d", &value), fclose(f);
    return value;
}
APART int blocked(int how, int number) {
    sigset_t new, old;
    sigemptyset(&new), sigaddset(&new, number), sigprocmask(how, &new, &old);
    return sigismember(&old, number);
}
"""
# Each condition holds in a real run, and the proof must know that.
FACTS = {
    "stream": ("", "mode() == 7"),
    "absent": ("", 'open("absent", O_RDONLY) < 0 && errno == ENOENT && access("absent", R_OK)'),
    "seek": (
        "OPEN; lseek(d, -3, SEEK_END); int n = read(d, c, 9); pread(d, c + 4, 1, 1); close(d)",
        'n == 3 && !memcmp(c, "=7\\n\\0o", 5)',
    ),
    "status": ('struct stat s; stat("settings", &s)', "s.st_size == 7 && S_ISREG(s.st_mode)"),
    "name": ("struct utsname u; uname(&u)", '!strcmp(u.sysname, "Linux") && getuid() == geteuid()'),
    "machine": ("", "sysconf(_SC_PHYS_PAGES) > 0 && sysconf(_SC_NPROCESSORS_ONLN) > 0"),
    "limit": (
        "struct rlimit l; getrlimit(RLIMIT_NOFILE, &l); l.rlim_cur = 99;"
        "setrlimit(RLIMIT_NOFILE, &l); l.rlim_cur = 0; getrlimit(RLIMIT_NOFILE, &l)",
        "l.rlim_cur == 99",
    ),
    "handler": ("signal(SIGUSR1, handle)", "signal(SIGUSR1, SIG_DFL) == handle"),
    "mask": (
        "blocked(SIG_BLOCK, SIGUSR1)",
        "blocked(SIG_UNBLOCK, SIGUSR1) && !blocked(SIG_UNBLOCK, SIGUSR1)",
    ),
    "advice": (
        "char *p = mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANON, -1, 0)",
        "madvise(p, 4096, -1) && !madvise(p, 4096, MADV_WIPEONFORK) && !munmap(p, 4096)",
    ),
}
CASES = {f"proved_{name}": f"{code}; LEAK_IF(!({fact}))" for name, (code, fact) in FACTS.items()}
CASES |= {
    "leak_configured": "LEAK_IF(mode() == 7)",
    "leak_mask_of_last_call": "LEAK_IF(blocked(SIG_BLOCK, SIGUSR1))",
    "leak_offset": "OPEN; lseek(d, key & 1, SEEK_SET); close(d)",
    "proved_clocks": "struct timeval t; gettimeofday(&t, 0); sink = table[time(0) & t.tv_usec & 9]",
    "leak_timed": "LEAK_IF(clock() != -1)",
    # No run gets there today.
    "unknown_some_day": "LEAK_IF(time(0) == 1L << 40)",
    "unknown_low_on_memory": "struct sysinfo s; sysinfo(&s); LEAK_IF(s.freeram == 1)",
    "unknown_entropy": 'fclose(fopen("/proc/sys/kernel/random/uuid", "r"))',
    "unknown_kept_open": 'char c; if (!kept) kept = open("settings", 0); read(kept, &c, 1)',
}
THROUGH_A_FILE = """
CT_TARGET(unknown_written) {
    uint8_t key, copy;
    int out = open("scratch", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ct_secret(&key, 1);
    CT_RUN(write(out, &key, 1); int in = open("scratch", 0); read(in, &copy, 1); close(in);
           sink = table[copy] ^ key);
    close(out);
}
"""


def harness(cases):
    return COMMON + "".join(
        f"""APART void {name}_code(uint64_t key, uint64_t in) {{ {code}; }}
CT_TARGET({name}) {{
    uint64_t key, in;
    ct_secret(&key, 8); ct_public(&in, 8);
    CT_RUN({name}_code(key, in));
}}
"""
        for name, code in cases.items()
    )


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("system")
    (folder / "settings").write_text("mode=7\n")
    return check(folder, harness(CASES) + THROUGH_A_FILE)


def test_each_target_gets_its_verdict(checked):
    assert len(checked.verdicts()) == len(CASES) + 1, checked.output
    assert checked.verdicts() == {name: name.split("_")[0] for name in checked.verdicts()}


def test_a_refusal_names_its_cause(checked):
    causes = {"entropy": "no ordinary file", "kept_open": "earlier call", "written": "for writing"}
    for name, cause in causes.items():
        assert cause in checked.engine_check(f"unknown_{name}")["reason"]


def test_the_scope_names_what_the_system_gave(checked):
    assert checked.engine_check("proved_stream")["scope"].endswith("gives for settings")
    assert "prlimit64" in checked.engine_check("proved_limit")["scope"]
    assert "gives for" not in checked.engine_check("proved_clocks")["scope"]


def test_a_proof_is_not_reused_after_a_file_changes_that_no_sample_opens(tmp_path):
    source = harness({"rare": "LEAK_IF(in == 0x123456789abcdef1 && mode() == 8)"})
    for mode, verdict in ((7, "proved"), (8, "leak")):
        (tmp_path / "settings").write_text(f"mode={mode}\n")
        assert check(tmp_path, source).verdicts() == {"rare": verdict}
