"""The bitcode and scripts that SAW would be given: run natively, parsed, and held to each other."""

import re
from pathlib import Path

import pytest
from saw_support import disassemble, misfits, native, needs, run, script_errors, syntax_errors

from ctaudit.engines.saw.bitcode import build_bitcode, entry_point, host_cpu_words
from ctaudit.engines.saw.models import MODELS, model_of
from ctaudit.engines.saw.module import Module
from ctaudit.engines.saw.script import Goal, write_script
from ctaudit.toolchain.arguments import sort_arguments
from ctaudit.toolchain.cache import Cache, default_folder
from ctaudit.toolchain.compilers import find_compiler
from ctaudit.toolchain.program import Build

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
GOALS = [
    Goal("reversed/0", 16, 2),
    Goal("reversed/1", 16, 2),
    Goal("rewritten", 12, 1),
    Goal("guarded", 1, 1),
    Goal("dispatched", 1, 0),
]


def build(folder, clang, opt="O2", harness="harness.c", cpu=None):
    files = {harness: HARNESS, "kernels.c": KERNELS, "second.c": HARNESS}
    for name, text in files.items():
        (folder / name).write_text(text)
    compiler = find_compiler(clang)
    how = Build(compiler, opt, None, sort_arguments(folder, list(files), []))
    targets = [goal.target for goal in GOALS]
    cpu = cpu or host_cpu_words(compiler)
    return build_bitcode(Cache(default_folder()), how, harness, targets, cpu)


def assert_entry_points_decide(clang, bitcode, folder, has_avx2=HAS_AVX2):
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
    results = native(clang, bitcode.path, folder)
    assert results(*((entry_point(c[1]), *c[2:]) for c in cases)) == [c[0] for c in cases]


@pytest.mark.parametrize(("clang", "opt"), [pytest.param(*b, marks=needs(b[0])) for b in BUILDS])
def test_the_bitcode_suits_saw_and_means_the_claims(tmp_path, clang, opt):
    bitcode = build(tmp_path, clang, opt)
    assert_entry_points_decide(clang, bitcode, tmp_path)
    text = disassemble(clang, bitcode.path)
    assert not re.search(r"\b(poison|asm)\b", re.sub(r'"[^"]*"', "", text))
    module = Module(text)
    reach = module.reach(*(entry_point(goal.target) for goal in GOALS))
    assert reach.obstacles == []
    assert reach.variables == ["calls"]
    assert list(reach.intrinsics) == ["llvm.x86.ssse3.pshuf.b.128"]
    assert misfits(write_script(bitcode.module, "module.bc", GOALS), module) == []


@needs("clang-19", "g++")
def test_a_harness_in_cxx_on_another_cpu(tmp_path):
    bitcode = build(tmp_path, "clang-19", harness="harness.cpp", cpu=[0] * 7)
    assert_entry_points_decide("clang-19", bitcode, tmp_path, has_avx2=False)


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


def ir_type(lanes):
    words = lanes.split()
    return f"<{len(words)} x i{4 * len(words[0])}>" if words[1:] else f"i{4 * len(lanes)}"


def ir_value(lanes):
    words = [f"i{4 * len(word)} {int(word, 16)}" for word in lanes.split()]
    return f"{ir_type(lanes)} <{', '.join(words)}>" if words[1:] else words[0]


def example_module():
    """Its main returns the number of an example that the real instruction contradicts."""
    declarations, body = [], ["%fault0 = add i32 0, 0"]
    for n, (name, arguments, result) in enumerate((model.example for model in MODELS), 1):
        type_, bits = ir_type(result), 4 * len(result.replace(" ", ""))
        declarations.append(f"declare {type_} @{name}({', '.join(map(ir_type, arguments))})")
        body += [
            f"%real{n} = call {type_} @{name}({', '.join(map(ir_value, arguments))})",
            f"%left{n} = bitcast {type_} %real{n} to i{bits}",
            f"%right{n} = bitcast {ir_value(result)} to i{bits}",
            f"%same{n} = icmp eq i{bits} %left{n}, %right{n}",
            f"%fault{n} = select i1 %same{n}, i32 %fault{n - 1}, i32 {n}",
        ]
    body.append(f"ret i32 %fault{len(MODELS)}")
    return "\n".join([*declarations, 'define i32 @main() "target-features"="+avx2" {', *body, "}"])


@needs("clang-19")
@pytest.mark.skipif(not HAS_AVX2, reason="needs AVX2")
def test_the_examples_of_the_models_are_what_the_cpu_does(tmp_path):
    assert [model_of(model.example.intrinsic) for model in MODELS] == list(MODELS)
    (tmp_path / "examples.ll").write_text(example_module())
    run("clang-19", "-w", "examples.ll", "-o", "examples", cwd=tmp_path)
    run(tmp_path / "examples")


def script_with_every_model():
    text = example_module().replace(
        "@main()", "@ctaudit_saw_all(ptr %input, i64 %size, i64 %claims, i8 %class)"
    )
    module = Module(f"\n@ctaudit_run = global i8 0\n{text}")
    return write_script(module, "module.bc", [Goal("all", 1, 1)]), module


def test_a_script_with_every_model_parses_and_fits():
    script, module = script_with_every_model()
    assert script.count("llvm_unsafe_assume_spec") == len(MODELS)
    assert misfits(script, module) == []
    assert script_errors(script) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("llvm_array 32", "llvm_array 16"),
        ("`size : [64]", "`size : [32]"),
        ("1 : [32]", "1 : [8]"),
        ('"llvm.fshl.v4i32"', '"llvm.fshl.v2i64"'),
        ('"ctaudit_saw_all"', '"ctaudit_saw_none"'),
        ("1 1 [];", '1 1 ["absent"];'),
    ],
)
def test_a_misfit_is_seen(old, new):
    script, module = script_with_every_model()
    assert misfits(script.replace(old, new), module)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= do {", "= do"),
        ("llvm_return", "llvm_retrun"),
        (" then 0 ", " 0 "),
        ("[64] }}", "[64 }}"),
    ],
)
def test_a_syntax_error_is_seen(old, new):
    script, _ = script_with_every_model()
    assert script_errors(script.replace(old, new))
    assert syntax_errors("cryptol", "f x = [ x | ]\n")
