"""Ways to learn what the CPU has, other than cpuid and getauxval, lead to the second path too."""

import subprocess
from itertools import chain
from pathlib import Path

import pytest
from support import check

from ctaudit.binary.elf import read_elf
from ctaudit.isa.aarch64.lacking import lacked_offsets
from ctaudit.isa.x86.cpuid import LevelCpuid
from ctaudit.isa.x86.disassembly import cpuid_sites, system_call_sites
from ctaudit.isa.x86.lacking import lacked_sites
from ctaudit.model.cpus import FALLBACKS

COMMON = """
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
uint8_t table[256] = {1, 2, 3};
int fast;
#define EARLY __attribute__((constructor)) static void
#define TARGET(set_up, in_run) CT_TARGET(t) { \\
    uint8_t k; set_up; ct_secret(&k, 1); CT_RUN(in_run; k = layer(k)); ct_output(&k, 1); }
__attribute__((noinline)) uint8_t layer(uint8_t k) { return fast ? k ^ 1 : table[k]; }
static sigjmp_buf back;
static void leave(int number) { siglongjmp(back, number); }
#define TRY(text) \\
    signal(SIGILL, leave); if (!sigsetjmp(back, 1)) { __asm__ volatile(text); fast = 1; }
"""
AES = {"aarch64": ".inst 0x4e284800", "i686": "aesenc %xmm0, %xmm0", "host": "aesenc %xmm0, %xmm0"}
COUNTERS = {"aarch64": "pc += 4", "i686": "gregs[14] += 5", "host": "gregs[16] += 5"}


def jumps(text):
    return f'EARLY probe(void) {{ TRY("{text}") }} TARGET(, )'


def steps_over(cpu):
    """The handler returns, and is set only meanwhile, by the target itself."""
    return f"""
    static volatile int works;
    static void skip(int number, siginfo_t *info, void *context) {{
        works = number != info->si_signo;
        ((ucontext_t *)context)->uc_mcontext.{COUNTERS[cpu]};
    }}
    static void probe(void) {{
        struct sigaction action = {{.sa_sigaction = skip, .sa_flags = SA_SIGINFO}}, old;
        works = 1, sigaction(SIGILL, &action, &old);
        __asm__ volatile("{AES[cpu]}");
        fast = works, sigaction(SIGILL, &old, NULL);
    }} TARGET(probe(), )"""


WALKS = """extern char **environ;
static void walk(void) {
    char **at = environ;
    while (*at++) continue;
    for (long *pair = (long *)at; *pair; pair += 2) if (*pair == 16) fast = pair[1] & %d;
} TARGET(walk(), )"""
READS = """EARLY probe(void) {
    char line[4096];
    for (FILE *file = %s; fgets(line, sizeof line, file);) fast |= !!strstr(line, " aes");
} TARGET(, )"""
FORKS = """#include <sys/wait.h>
#include <unistd.h>
EARLY probe(void) {
    int status;
    if (!fork()) { __asm__ volatile("vzeroupper"); _exit(0); }
    wait(&status), fast = !WIFSIGNALED(status);
} TARGET(, )"""
STATE = """static int has_avx(void) {
    int low; __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx"); return low & 4; }"""
RESOLVES = """static void yes(void) { fast = 1; } static void no(void) {}
static void *choose(void) { return %s ? yes : no; }
void set(void) __attribute__((ifunc("choose")));
TARGET(set(), )"""
GLIBC = "#include <sys/platform/x86.h>\n"
WAYS = {
    **{f"{cpu} jumps": jumps(AES[cpu]) for cpu in AES},
    **{f"{cpu} steps over": steps_over(cpu) for cpu in AES},
    "aarch64 walks the stack": WALKS % (1 << 3),
    "i686 walks the stack": WALKS % (1 << 26),
    "aarch64 __getauxval": "long __getauxval(long); TARGET(fast = __getauxval(16) & 8, )",
    "i686 glibc": GLIBC + "TARGET(fast = CPU_FEATURE_ACTIVE(AES), )",
    "i686 vendor": 'TARGET(fast = __builtin_cpu_is("intel"), )',
    "host forks": FORKS,
    "host vforks": FORKS.replace("fork()", "vfork()"),
    "host cpuinfo in pieces": """EARLY probe(void) {
        char path[16], line[4096];
        __asm__("movabs $0x70632f636f72702f, %%rax; mov %%rax, (%0);"
                "movabs $0x6f666e6975, %%rax; mov %%rax, 8(%0)" :: "r"(path) : "rax", "memory");
        for (FILE *file = fopen(path, "r"); fgets(line, sizeof line, file);)
            fast |= !!strstr(line, " aes");
    } TARGET(, )""",
    "host cpuinfo": READS % 'fopen("/proc/cpuinfo", "r")',
    "host xgetbv": STATE + "TARGET(, fast = has_avx())",
    "host xgetbv in a resolver": STATE + RESOLVES % "has_avx()",
    "host glibc in a resolver": GLIBC + RESOLVES % "CPU_FEATURE_ACTIVE(AES)",
}
PROBE = f'__attribute__((noinline)) int probe(void) {{ TRY("{AES["host"]}") return fast; }}'
REFUSED = {
    "host command": (READS % 'popen("cat /proc/cpuinfo", "r")', "from a command"),
    "host resolver": (PROBE + RESOLVES % "probe()", "chooses its code before"),
    "host resolver with a tail call": (
        PROBE
        + RESOLVES.replace("static void *choose", "__attribute__((noinline)) void *pick").replace(
            "void set", "static void *choose(void) { return pick(); } void set"
        )
        % "probe()",
        "chooses its code before",
    ),
    "aarch64 late": (f'TARGET(, TRY("{AES["aarch64"]}"))', "after its first mark"),
    "host late": (f'TARGET(, TRY("{AES["host"]}"))', "set after the first mark"),
    "rv32i vector": (
        'EARLY probe(void) { __asm__ volatile(".word 0x30551073"); } TARGET(, )',
        "sets mtvec",
    ),
}


def checked(folder, way, source, engine="prove"):
    cpu = way.split()[0]
    if cpu == "host" and not LevelCpuid("x86-64-v3").is_within_host():
        pytest.skip("this machine has nothing to hide")
    common = COMMON if cpu in FALLBACKS else COMMON.partition("static sigjmp_buf")[0]
    return check(folder, common + source, *[f"--cpu={cpu}"] * (cpu != "host"), engine=engine)


@pytest.mark.parametrize("way", WAYS)
def test_the_other_path_is_found(tmp_path, way):
    engines = ["prove", "taint"] if way == "host jumps" else ["prove"]
    found = checked(tmp_path, way, WAYS[way], ",".join(engines))
    for engine in engines:
        cpus = [finding["cpus"] for finding in found.findings("t", engine)]
        assert cpus == [[FALLBACKS[way.split()[0]]]], found.output


@pytest.mark.parametrize("way", REFUSED)
def test_what_cannot_be_shown_another_cpu_does_not_pass(tmp_path, way):
    source, reason = REFUSED[way]
    found = checked(tmp_path, way, source)
    assert found.status != 0 and reason in found.output, found.output


def test_a_handler_covers_the_libraries_that_come_and_go(tmp_path):
    (tmp_path / "late.c").write_text(f'void try(void) {{ __asm__("{AES["host"]}"); }}')
    subprocess.run(["gcc", "-shared", "-fPIC", "late.c", "-o", "late.so"], cwd=tmp_path, check=True)
    source = """#include <dlfcn.h>
    EARLY probe(void) {
        signal(SIGILL, leave);
        void *library = dlopen("./late.so", RTLD_NOW);
        if (!sigsetjmp(back, 1)) ((void (*)(void))dlsym(library, "try"))(), fast = 1;
        dlclose(library);
    } TARGET(, )"""
    found = checked(tmp_path, "host", source)
    assert [each["cpus"] for each in found.findings("t")] == [["x86-64-v2"]], found.output


def test_the_second_cpu_has_another_vendor_and_model(tmp_path):
    """Each target is constant-time only on what this machine says that it is."""
    fields = [line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines()]
    own = {key.strip(): value.strip() for key, _, value in fields}
    maker = "intel" if own["vendor_id"] == "GenuineIntel" else "amd"
    tests = {
        "vendor": f'__builtin_cpu_is("{maker}")',
        "model": f"model() == {own['cpu family']} * 256 + {own['model']}",
        "brand": f'has_brand("{own["model name"][:8]}")',
        "listed_vendor": f'lists("{own["vendor_id"]}")',
        "listed_brand": f'lists("{own["model name"]}")',
    }
    source = """#include <cpuid.h>
    static unsigned w[13];
    static int model(void) {
        __cpuid(1, w[0], w[1], w[2], w[3]);
        return ((*w >> 8 & 15) + (*w >> 20 & 255)) << 8 | (*w >> 12 & 240) | (*w >> 4 & 15);
    }
    static int has_brand(const char *text) {
        for (unsigned i = 0, *p = w; i < 3; i++, p += 4)
            __cpuid(0x80000002 + i, *p, p[1], p[2], p[3]);
        return !!strstr((char *)w, text);
    }
    static char listed[4096];
    EARLY read_list(void) { fread(listed, 1, sizeof listed - 1, fopen("/proc/cpuinfo", "r")); }
    #define lists(text) !!strstr(listed, text)
    """
    body = "uint8_t k; ct_secret(&k, 1); CT_RUN(k = layer(k)); ct_output(&k, 1);"
    source += "".join(f"CT_TARGET({n}) {{ fast = {test}; {body} }}\n" for n, test in tests.items())
    found = checked(tmp_path, "host", source)
    cpus = {name: [each["cpus"] for each in found.findings(name)] for name in tests}
    assert cpus == {name: [["x86-64-v2"]] for name in tests}, found.output


def linked(folder, lines, *flags):
    command = "gcc", "-shared", "-nostdlib", "-xassembler", "-", *flags
    subprocess.run(command, input="\n".join([*lines, ""]), text=True, cwd=folder, check=True)
    elf = read_elf(folder / "a.out")
    return elf, next(each.address for each in elf.sections if elf.name_of(each) == ".text")


# Several of the last level's are too new for Capstone. Some operands hold the bytes of an `aesenc`.
X86_LOST = {
    "x86-64": ("pshufb %xmm0, %xmm0", "crc32 %eax, %eax", "popcnt %eax, %eax", "rdtscp"),
    "x86-64-v2": (
        *("aesenc %xmm0, %xmm0", "pclmulqdq $0, %xmm0, %xmm0", "vpaddd %ymm0, %ymm0, %ymm0"),
        *("mulx %eax, %eax, %eax", "movbe (%rax), %eax", "rdrand %eax", "vcvtph2ps %xmm0, %xmm0"),
    ),
    "x86-64-v3": (
        *("adcx %eax, %eax", "sha256msg1 %xmm0, %xmm0", "gf2p8mulb %xmm0, %xmm0", "xtest"),
        *("{vex} vpdpbusd -0x23c7f09a(%rax), %ymm0, %ymm0", "serialize", "rdpkru"),
        *("vdpbf16ps -0x23c7f09a(%rax,%rbx), %zmm0, %zmm0", "aesenc128kl (%rax), %xmm0"),
        *("vpshldq $0x66, %zmm0, %zmm0, %zmm0", "vcmpph $0x66, %zmm0, %zmm0, %k1"),
    ),
}


@pytest.mark.parametrize("level", X86_LOST)
def test_an_x86_level_lacks_what_came_after_it(tmp_path, level):
    lines = ["endbr64", "pause", "paddd %xmm0, %xmm0", *chain(*X86_LOST.values())]
    elf, start = linked(tmp_path, [f"{line}; .balign 16, 0x90" for line in lines])
    lacked = lines[lines.index(X86_LOST[level][0]) :]
    assert lacked_sites(elf, level) == [start + 16 * lines.index(line) for line in lacked]


@pytest.mark.parametrize("stripping", ["-g0", "-s"])
def test_cpuid_is_found_whatever_comes_before_it(tmp_path, stripping):
    """Out of step, the run-up's bytes are no instructions. The last one is data."""
    before = ".rept 40; mov $0x06060606, %eax; .endr", "vdpbf16ps %zmm0, %zmm0, %zmm0"
    lines = [
        *(".type f, @function; f:", before[0], "cpuid", *before, "cpuid; ret; .size f, . - f"),
        *(".fill 200, 1, 6", ".cfi_startproc; push %rbx; cpuid; .cfi_endproc"),
        ".fill 200, 1, 6; .byte 0x0f, 0xa2, 6, 6",
    ]
    elf, start = linked(tmp_path, lines, stripping)
    assert [site - start for site in cpuid_sites(elf)] == [200, 408, 612]


def test_the_return_from_a_signal_handler_is_not_trapped(tmp_path):
    """As in glibc, its unwinding entry starts inside the instruction before it."""
    lines = [
        ".fill 200, 1, 0x90; .byte 0x0f, 0x1f, 0x40; .cfi_startproc; .cfi_signal_frame; .byte 0",
        "mov $15, %rax; syscall; nop; .cfi_endproc",
        ".cfi_startproc; mov $318, %rax; syscall; ret; .cfi_endproc",
    ]
    elf, start = linked(tmp_path, lines, "-s")
    assert [site - start for site in system_call_sites(elf)] == [221]


def test_misa_shows_the_extensions_in_the_name(tmp_path):
    source = """EARLY probe(void) {
        register int isa __asm__("a0");
        __asm__ volatile(".word 0x30102573" : "=r"(isa));
        fast = isa >> ('m' - 'a') & 1;
    } TARGET(, )"""
    found = check(
        tmp_path, COMMON.partition("static sigjmp_buf")[0] + source, "--cpu=rv32i,rv32imac"
    )
    assert [result["verdict"] for result in found.results] == ["leak", "proved"]


BASIC = "ldaxr x0, [x1]; stlr x0, [x1]; pmull v0.8h, v1.8b, v2.8b; fcvt s0, h1; fmadd s6,s9,s8,s20"
LATER = (
    *("sha256h q0, q1, v2.4s", "pmull v0.1q, v1.1d, v2.1d", "eor3 v0.16b, v1.16b, v2.16b, v3.16b"),
    *("crc32x w0, w1, x2", "ldadd x0, x1, [x2]", "cas x0, x1, [x2]", "udot v0.4s, v1.16b, v2.16b"),
    *("sqrdmlah v0.4s, v1.4s, v2.s[0]", "fadd h0, h1, h2", "cntb x0", "mrs x0, rndr", "msr dit, 1"),
)


def test_only_the_extensions_of_aarch64_are_lacked(tmp_path):
    lines = [*BASIC.split(";"), *LATER]
    assemble = "aarch64-linux-gnu-as", "-march=armv8.5-a+crypto+sha3+sve+rng+fp16"
    subprocess.run(assemble, input="\n".join([*lines, ""]), text=True, cwd=tmp_path, check=True)
    elf = read_elf(tmp_path / "a.out")
    (text,) = (elf.contents(each) for each in elf.sections if elf.name_of(each) == ".text")
    assert tuple(lines[at // 4] for at in lacked_offsets(text)) == LATER
