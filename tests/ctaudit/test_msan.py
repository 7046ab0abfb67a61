"""The msan engine. One program holds most cases, since building is what takes the time."""

import os
import shutil

import pytest
from support import TABLE, check, keyed

from ctaudit.toolchain.tools import newest_on_path

NEWEST = newest_on_path("clang")
BUILDS = [(NEWEST, "O2"), ("clang-14", "O0")]
HEADER = r"""
#include <cpuid.h>
#include <immintrin.h>
#include <sys/random.h>
#include <valgrind/memcheck.h>
typedef struct { uint64_t words[5]; } small;
typedef struct { uint64_t words[200]; } large;
#define KERNEL __attribute__((noinline, target("avx2,pclmul,rdrnd,sse4.2")))
KERNEL uint64_t take_small(small s, int i) { return s.words[i & 3]; }
KERNEL uint64_t take_large(large s, int i) { return s.words[i & 3]; }
KERNEL int increment(int x) { return x + 1; }
KERNEL int decrement(int x) { return x - 1; }
void in_assembly(uint8_t *bytes);
__attribute__((naked)) int bare(int x) { __asm__("mov %edi, %eax; ret"); }
#define LOOK_UP(x) (out[0] = table[(uint8_t)(x)])
#define VECTOR(p) _mm_loadu_si128((const __m128i *)(p))
"""
ASSEMBLY = """
.globl in_assembly
.type in_assembly, @function
in_assembly: movzbl (%rdi), %eax; ret
.size in_assembly, . - in_assembly
.section .note.GNU-stack, "", @progbits
"""
BARRIERS = {
    "register": 'int x = key[0]; __asm__("" : "+r"(x))',
    "pair": 'int x = key[0], y = in[0]; __asm__("" : "+r"(y), "+r"(x)); LOOK_UP(y)',
    "memory": 'int x = key[0]; __asm__ volatile("" : "+m"(x))',
    "either": 'int x = key[0]; __asm__("/* hide */" : "+rm"(x))',
    "pointer": 'int x = key[0]; __asm__ volatile("" : : "r"(&x), "r"(x) : "memory")',
    "vector": '__m128i v = VECTOR(key); __asm__("" : "+x"(v)); int x = _mm_cvtsi128_si32(v)',
}
# Each makes x from the key without a leak. Most lose the taint under a stock sanitizer.
FLOWS = {
    **BARRIERS,
    "borrow": "volatile uint32_t d = key[0] - 1u; int x = d >> 8",
    "carry": "volatile uint32_t d = key[0] + in[0]; int x = d >> 8",
    "product": "volatile uint32_t d = key[0] * 77u; int x = d >> 8",
    "quotient": "volatile uint32_t d = key[0] << 16; int x = d / 3329",
    "floating": "volatile double d = key[0]; int x = d * 1.5",
    "clmul": "volatile __m128i a = _mm_cvtsi32_si128(key[0]);"
    "int x = _mm_cvtsi128_si32(_mm_clmulepi64_si128(a, VECTOR(in), 0)) >> 8",
    "shuffle": "int x = _mm_movemask_epi8(_mm_shuffle_epi8(VECTOR(in), VECTOR(key) & 15))",
    "crc": "int x = _mm_crc32_u8(0, key[0])",
    "add_carry": "unsigned sum; int x = _addcarry_u32(0, ~0u, key[0], &sum)",
    "filled": "uint8_t b[99]; memset(b, key[0], sizeof b); int x = b[in[0] & 63]",
    "by_value": "small s = {0}; memcpy(&s, key, 16); int x = increment(take_small(s, in[0]))",
    "getrandom": "int x; out[1] = key[0] + getrandom(&x, sizeof x, 0)",
    "getentropy": "int x; out[1] = key[0] + getentropy(&x, sizeof x)",
    "arc4random": "int x; arc4random_buf(&x, sizeof x)",
    "rdrand": "unsigned x; while (!_rdrand32_step(&x)) {} out[1] = key[0]",
    "request": "int x = in[0]; VALGRIND_MAKE_MEM_UNDEFINED(&x, sizeof x); out[1] = key[0]",
}
SECRETS = {
    "getrandom": "getrandom()",
    "getentropy": "getentropy()",
    "arc4random": "arc4random_buf()",
    "rdrand": "rdrand",
    "request": "VALGRIND_MAKE_MEM_UNDEFINED",
}
LEAKS = {
    "branch": ("if (key[0] & 1) table[0] = 1", {"branch"}),
    "store": ("table[key[0]] = 1", {"address"}),
    "divisor": ("out[0] = 1000 / (key[0] | 1)", {"division"}),
    "prefetch": ("__builtin_prefetch(in + key[0])", {"address"}),
    "several": ("LOOK_UP(key[0]); if (key[1] & 1) table[0] = 1", {"address", "branch"}),
    "compare": ("out[0] = memcmp(key, in, 15 + (in[0] & 1))", {"branch"}),
    "length": ("key[15] = 0; out[0] = strlen((char *)key)", {"branch"}),
    "copy_from": ("memcpy(out, in + (key[0] & 3), 11)", {"address"}),
    "copy_size": ("memcpy(out, in, key[0] & 15)", {"branch"}),
    "indirect": ("int (*volatile f)(int) = (void *)((uintptr_t)increment ^ (((uintptr_t)increment"
                 "^ (uintptr_t)decrement) & -(uintptr_t)(key[0] & 1))); out[0] = f(1)", {"branch"}),
    "beside_assembly": ("in_assembly(key); LOOK_UP(key[0])", {"address"}),
}  # fmt: skip
CLEAN = {
    "stack": "volatile uint8_t junk[4]; LOOK_UP(junk[1])",
    "heap": "for (int i = 0; i < 2; i++) { volatile uint8_t *p = malloc(9); LOOK_UP(p[1]);"
    "p[1] = key[0]; free((void *)p); }",
    "printing": 'printf("%d %s\\n", in[0], "text"); puts("more")',
    "detection": "unsigned a, b, c, d; __cpuid_count(7, 0, a, b, c, d); __builtin_cpu_init();"
    'LOOK_UP(b + __builtin_cpu_supports("avx2"))',
    "declassified": "ct_require(RUNNING_ON_VALGRIND);"
    "VALGRIND_MAKE_MEM_DEFINED(key, 1); LOOK_UP(key[0])",
    "no_carry": "volatile uint32_t d = key[0], e = in[0] << 8; d += e; LOOK_UP(d >> 8)",
    "wiped": "uint8_t b[16]; memcpy(b, key, 16); explicit_bzero(b, 16); LOOK_UP(b[0])",
}  # fmt: skip
UNSEEN = {
    "assembly_file": ("in_assembly(key)", "`in_assembly`"),
    "through_pointer": ("void (*volatile f)(uint8_t *) = in_assembly; f(key)", "`in_assembly`"),
    "naked": ("LOOK_UP(bare(key[0]))", "`bare`"),
    "libc": ("memfrob(key, 16)", "`memfrob`"),
    "libgcc": ("out[0] = ((unsigned __int128)key[0] << 70) % (in[0] + 3u)", "libgcc"),
    "asm_value": ('int x = key[0]; __asm__("notl %0" : "+r"(x)); out[0] = x', "inline assembly"),
    "asm_pointer": ('__asm__ volatile("notb %0" : "+m"(key[0]))', "inline assembly"),
    "asm_rdrand": ('int x; __asm__ volatile("rdrand %0" : "=r"(x)); LOOK_UP(x)', "assembly"),
    "large": ("large s = {0}; memcpy(&s, key, 16); LOOK_UP(take_large(s, 0))", "large argument"),
}
KERNELS = {
    **{f"kept_{name}": f"{body}; out[2] = x" for name, body in FLOWS.items()},
    **{f"used_{name}": f"{body}; LOOK_UP(x)" for name, body in FLOWS.items()},
    **{name: body for name, (body, _) in (LEAKS | UNSEEN).items()},
    **CLEAN,
    "exempt": "LOOK_UP(key[0])",
    "printed": 'printf("%d", key[0])',
}
EXEMPT = '__attribute__((no_sanitize("memory"), disable_sanitizer_instrumentation))'


def kernel(name, body):
    return (
        f"KERNEL {EXEMPT if name == 'exempt' else ''} void run_{name}"
        f"(uint8_t *out, uint8_t *key, uint8_t *in) {{ out[3] = key[3]; {body}; }}"
    ) + keyed(name, f"CT_RUN(run_{name}(out, key, in))")


@pytest.fixture(scope="module", params=BUILDS, ids=lambda build: "-".join(map(str, build)))
def checked(request, tmp_path_factory):
    compiler, level = request.param
    if not compiler or not shutil.which(compiler):
        pytest.skip(f"{compiler or 'Clang'} is not installed")
    return check(
        tmp_path_factory.mktemp("msan"),
        HEADER + TABLE + "".join(kernel(*item) for item in KERNELS.items()),
        *("--", "-D_GNU_SOURCE"),
        engine="msan",
        cc=compiler,
        opt=level,
        files={"routine.s": ASSEMBLY},
        env={**os.environ, "MSAN_OPTIONS": "report_umrs=0:print_summary=0:halt_on_error=1"},
    )


def test_findings_have_their_kind_line_stack_and_secret(checked):
    for name, (_, kinds) in LEAKS.items():
        findings = checked.findings(name)
        assert {finding["kind"] for finding in findings} == kinds, name
        for finding in findings:
            assert f"void run_{name}(" in finding["source"]
            assert [frame["function"] for frame in finding["stack"]] == [f"run_{name}", name]
            assert finding["secrets"] == ["key"]


def test_constant_time_code_is_clean_within_a_scope(checked):
    for name in (*CLEAN, *(f"kept_{name}" for name in FLOWS)):
        answer = checked.engine_check(name)
        assert answer["verdict"] == "clean", (name, answer)
        assert "not branches that the back end adds" in answer["scope"]


def test_taint_reaches_a_later_look_up(checked):
    for name in FLOWS:
        found = [(f["kind"], f["secrets"]) for f in checked.findings(f"used_{name}")]
        assert found == [("address", [SECRETS.get(name, "key")])], name


def test_uninstrumented_code_is_skipped_and_named(checked):
    for name, (_, code) in UNSEEN.items():
        answer = checked.engine_check(name)
        assert (answer["verdict"], answer["reason"]) == ("skipped", "inapplicable"), name
        assert code in answer["detail"]
        assert "harness.c:" in answer["detail"]


def test_an_attribute_cannot_switch_the_sanitizer_off(checked):
    assert checked.engine_check("exempt")["verdict"] == "leak"


def test_printing_a_secret_is_not_clean(checked):
    assert "a secret is passed to the C library" in checked.engine_check("printed")["reason"]


def test_gcc_is_inapplicable(tmp_path):
    answer = check(tmp_path, keyed("t", "CT_RUN(out[0] = key[0])"), engine="msan").engine_check("t")
    assert (answer["verdict"], answer["reason"]) == ("skipped", "inapplicable")


@pytest.mark.skipif(not NEWEST, reason="Clang is not installed")
def test_a_missing_runtime_names_its_package(tmp_path):
    compiler = tmp_path / "bare-clang"
    compiler.write_text(
        f'#!/bin/sh\ncase "$*" in *-fsanitize=memory*) set -- -resource-dir=. "$@";; esac\n'
        f'exec {NEWEST} "$@"\n'
    )
    compiler.chmod(0o755)
    source = keyed("t", "CT_RUN(out[0] = key[0])")
    answer = check(tmp_path, source, engine="msan", cc=compiler).engine_check("t")
    assert (answer["verdict"], answer["reason"]) == ("skipped", "unavailable")
    assert "libclang-rt-" in answer["detail"]
