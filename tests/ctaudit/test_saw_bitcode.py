"""The bitcode that SAW is given, run natively; and what keeps a target from getting that far."""

import random
import re
from pathlib import Path

import pytest
from saw_support import CLANG, TRUE, bitcode_of, claim, for_this_cpu, needs, run
from support import PRELUDE

from ctaudit.engines.saw.bitcode import entry_point
from ctaudit.engines.saw.module import Module
from ctaudit.engines.saw.rewrite import rewrite
from ctaudit.model.errors import BuildError

pytestmark = needs(CLANG)
BUILDS = [("clang-14", "O2"), ("clang-19", "O0"), ("clang-22", "O2")]
HAS_AVX2 = " avx2" in Path("/proc/cpuinfo").read_text()
KERNELS = r"""
#include <stdint.h>
#include <string.h>
typedef char bytes __attribute__((vector_size(16)));
typedef uint32_t words __attribute__((vector_size(16)));
int calls;

__attribute__((target("ssse3"))) void reverse(uint8_t *out, const uint8_t *in) {
    bytes v, order = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
    memcpy(&v, in, 16);
    __asm__("" : "+x"(order));
    v = __builtin_ia32_pshufb128(v, order);
    memcpy(out, &v, 16);
    calls++;
}

uint32_t through_barriers(uint32_t a, uint64_t b, uint32_t c) {
    __asm__ volatile("" : "+r"(a), "+r"(b) : : "memory");
    __asm__("" : "+r,m"(c));
    __asm__("" : "+m"(a));
    return a + 2 * b + 4 * c;
}

uint32_t with_holes(uint32_t x) {
    words all = {x, x + 1, x, x};
    volatile words some = __builtin_shufflevector(all, all, 1, -1, 0, -1);
    return some[0] + (strlen("poison") == 6 ? 0 : 1);
}
"""
HARNESS = r"""
#include <ctaudit.h>
#include <string.h>
#ifdef __cplusplus
extern "C" {
#endif
void reverse(uint8_t *out, const uint8_t *in);
uint32_t through_barriers(uint32_t a, uint64_t b, uint32_t c), with_holes(uint32_t x);
#ifdef __cplusplus
}
#endif

CT_TARGET_EACH(reversed, fault, 0, 1) {
    uint8_t in[16], fast[16], plain[16];
    ct_secret(in, 5);
    ct_random(in + 5, 5);
    ct_classify(in + 10, 6);
    CT_RUN(reverse(fast, in));
    for (int i = 0; i < 16; i++) plain[i] = in[15 - i];
    plain[15] ^= fault && memcmp(in, "a poison pill...", 16) == 0;
    ct_equal(fast, plain, 16);
    ct_equal(fast, plain, 1);
}

CT_TARGET(rewritten) {
    uint32_t v[3];
    ct_public(v, sizeof v);
    uint32_t fast = through_barriers(v[0], v[1], v[2]) + with_holes(v[0]);
    uint32_t plain = 2 * v[0] + 2 * v[1] + 4 * v[2] + 1;
    ct_equal(&fast, &plain, sizeof fast);
}

CT_TARGET(guarded) {
    uint8_t a, b;
    ct_secret(&a, 1);
    b = a ^ (a == 3 && ct_class());
    ct_require(a != 1);
    if (a != 2) ct_equal(&a, &b, 1);
}

CT_TARGET(dispatched) {
    __builtin_cpu_init();
    ct_needs(__builtin_cpu_supports("avx2"), "AVX2");
}
"""
TARGETS = ["reversed/0", "reversed/1", "rewritten", "guarded", "dispatched"]
DRIVER = r"""
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    char name[200];
    size_t size, claims;
    uint8_t class_bit;
    while (scanf("%199s %zu %zu %hhu", name, &size, &claims, &class_bit) == 4) {
        uint8_t *input = malloc(size);
        for (size_t i = 0; i < size; i++) scanf("%2hhx", &input[i]);
        int (*entry)(const uint8_t *, size_t, size_t, uint8_t) = dlsym(dlopen(0, RTLD_NOW), name);
        printf("%d\n", entry(input, size, claims, class_bit));
    }
}
"""


def listing_for_saw(folder, clang, opt="O2", harness="harness.c", cpu=None):
    """Read back from the file, since the assembler undoes some edits."""
    files = {harness: HARNESS, "kernels.c": KERNELS, "second.c": HARNESS}
    path = bitcode_of(folder, files, TARGETS, clang, opt, cpu).assemble(*map(entry_point, TARGETS))
    return run(clang, "-w", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", path, "-o", "-")


def assert_entry_points_decide(clang, listing, folder, has_avx2=HAS_AVX2):
    pill, other = b"a poison pill...", bytes(range(200, 216))
    cases = [
        (1, "reversed/0", pill, 2, 0),
        (1, "reversed/1", other, 2, 0),
        (0, "reversed/1", pill, 2, 0),
        (0, "reversed/0", other[:15], 2, 0),  # Too little input.
        (0, "reversed/0", other, 3, 0),  # Too few claims.
        (1, "rewritten", other[:12], 1, 0),
        (0, "guarded", b"\1", 1, 0),
        (0, "guarded", b"\2", 1, 0),
        (1, "guarded", b"\3", 1, 0),
        (0, "guarded", b"\3", 1, 1),
        (has_avx2, "dispatched", b"\0", 0, 0),
    ]
    (folder / "driver.c").write_text(DRIVER)
    (folder / "module.ll").write_text(for_this_cpu(listing))
    run(clang, "-w", "-march=native", "-rdynamic", "driver.c", "module.ll", "-ldl", cwd=folder)
    lines = [f"{entry_point(t)} {len(data)} {n} {bit} {data.hex()}" for _, t, data, n, bit in cases]
    results = run(folder / "a.out", input="\n".join(lines)).split()
    assert [*map(int, results)] == [case[0] for case in cases]


@pytest.mark.parametrize(("clang", "opt"), [pytest.param(*b, marks=needs(b[0])) for b in BUILDS])
def test_the_bitcode_suits_saw_and_means_the_claims(tmp_path, clang, opt):
    listing = listing_for_saw(tmp_path, clang, opt)
    assert_entry_points_decide(clang, listing, tmp_path)
    assert not re.search(r"\b(poison|asm|llvm\.x86)\b", re.sub(r'"[^"]*"', "", listing))
    reach = Module(listing).reach(*map(entry_point, TARGETS))
    assert (reach.obstacles, reach.variables) == ([], ["calls"])


@needs("g++")
def test_a_harness_in_cxx_on_another_cpu(tmp_path):
    listing = listing_for_saw(tmp_path, CLANG, harness="harness.cpp", cpu=[0] * 7)
    assert_entry_points_decide(CLANG, listing, tmp_path, has_avx2=False)


REWRITTEN = r"""
#include <stdio.h>
static uint32_t total;
static uint32_t *const near = &total;
uint32_t *const *const far = &near;

__attribute__((noinline)) uint32_t mask_of(uint32_t x, uint32_t place) {
    return 0 - (x >> place & 1);
}

int main(void) {
    uint32_t a, b, c;
    while (scanf("%u %u %u", &a, &b, &c) == 3) {
        uint32_t *const *volatile chosen = far;
        **chosen += c + mask_of(b, a % 32) + (0 - (b & 3));
        printf("%u %u %u\n", through_barriers(a, b, c), with_holes(a), total);
    }
}
"""


@pytest.mark.parametrize(("clang", "opt"), [pytest.param(*b, marks=needs(b[0])) for b in BUILDS])
def test_code_computes_the_same_before_and_after_each_rewrite(tmp_path, clang, opt):
    (tmp_path / "code.c").write_text(KERNELS + REWRITTEN)
    before = run(clang, f"-{opt}", "-S", "-emit-llvm", "code.c", "-o", "-", cwd=tmp_path)
    before = before.replace("@with_holes", "@through_barriers.1")
    after = rewrite(before)
    edited = [r" asm ", r"@(near|far) = [a-z_ ]*constant", r"shufflevector.*i32 (undef|poison)"]
    edited = edited if opt == "O0" else [*edited[:2], r"call void @llvm\.lifetime"]
    edited += [r"@through_barriers\.", r"and i32 \S+, 1\n.* = sub (nsw )?i32 0,"]
    assert all(re.search(pattern, before) for pattern in edited)
    assert not any(re.search(pattern, after) for pattern in edited)
    draw = random.Random(1).getrandbits
    inputs = " ".join(str(draw(32)) for _ in range(600))
    outputs = []
    for text in (before, after):
        (tmp_path / "code.ll").write_text(text)
        run(clang, "-w", "code.ll", cwd=tmp_path)
        outputs.append(run(tmp_path / "a.out", input=inputs).splitlines())
    assert outputs[0] == outputs[1]
    assert len(set(outputs[0])) == 200


OBSTACLES = {
    "inline_assembly": ('__asm__ volatile("nop")', "holds inline assembly"),
    "assembly_file": ("in_assembly()", "`in_assembly` is defined in other.s"),
    "library": ("(void)getenv((char[]){65, 0})", "`getenv` has no bitcode"),
    "exits": ("if (a == 7 && b == 9) exit(0)", "`exit` has no bitcode"),
    "intrinsic": ("crc(a)", "model of the intrinsic `llvm.x86.sse42.crc32"),
    "weak": ("replaceable(a)", "`replaceable` is weak"),
    "start_up": ("calls++", "may set `calls` at start-up"),
}
OUT_OF_REACH = """
void in_assembly(void);
static int calls;
__attribute__((target("sse4.2"))) int crc(int x) { return __builtin_ia32_crc32qi(0, x); }
__attribute__((weak)) int replaceable(int x) { return x; }
"""
ASSEMBLY = '.globl in_assembly\nin_assembly: ret\n.section .note.GNU-stack, "", @progbits\n'


def test_each_obstacle_is_named(tmp_path):
    claims = (claim(name, TRUE, statement) for name, (statement, _) in OBSTACLES.items())
    source = "".join([PRELUDE, OUT_OF_REACH, *claims, claim("holds", TRUE)])
    files = {"harness.c": source, "other.s": ASSEMBLY}
    module = bitcode_of(tmp_path, files, [*OBSTACLES, "holds"]).module
    assert module.reach(entry_point("holds")).obstacles == []
    for name, (_, words) in OBSTACLES.items():
        assert words in module.reach(entry_point(name)).obstacles[0]


def test_a_linker_flag_that_swaps_code_is_refused(tmp_path):
    with pytest.raises(BuildError, match="--wrap=f"):
        bitcode_of(tmp_path, {"harness.c": PRELUDE}, [], flags=["-Wl,--wrap=f"])


def test_a_constructor_puts_variables_in_doubt():
    text = """\
@state = internal global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @%s }]
define i32 @entry() {
  %%1 = load i32, ptr @state
}
"""
    assert Module(text % "ctaudit_register_a").reach("entry").obstacles == []
    assert "`state`" in Module(text % "prepare").reach("entry").obstacles[0]
