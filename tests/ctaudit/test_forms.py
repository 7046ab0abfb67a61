"""The statements of CT_RUN are judged as written and as optimised, and none of them is dropped."""

from pathlib import Path

import pytest
from support import PRELUDE, check, check_files, ctaudit, keyed

from ctaudit.toolchain.forms import write_forms
from ctaudit.toolchain.package import INCLUDE
from ctaudit.toolchain.tools import run_tool

# Each `leaks_*` leaks only where an optimiser has seen its constant argument.
COMMON = """\
volatile uint8_t table[256];
uint8_t plain[256];
#define INLINE static inline __attribute__((always_inline))
static inline uint8_t leaks_inlined(uint8_t key, int size) {
    return __builtin_constant_p(size) ? table[key] : key;
}
INLINE uint8_t leaks_unless_kept(uint8_t key) { return plain[key]; }
#define LEAKS_OPTIMISED(r, key) \\
    do { int n = 3; r = __builtin_constant_p(n) ? table[key] : key; } while (0)
INLINE void store(uint8_t *r, uint8_t key) {
    int n = 3;
    *r = __builtin_constant_p(n) ? plain[key] : key;
}
INLINE uint8_t mix(uint8_t key, uint8_t in) { return (key ^ in) + 1; }
__attribute__((const)) uint8_t look_up(uint8_t key);
__attribute__((noinline)) static uint8_t late(uint8_t key) {
    uint8_t r = 0, s = 0;
    CT_RUN(r = look_up(key); s = mix(key, 1));
    return s;
}
static void first_use(const uint8_t *key, uint8_t *out) {
    uint8_t k = key[0];
    out[1] = plain[k];
    CT_RUN(out[0] = plain[k] + key[1]);
}
"""
LEAKS = {
    "function": "CT_RUN(out[0] = leaks_inlined(key[0], 16))",
    "macro": "CT_RUN(LEAKS_OPTIMISED(out[0], key[0]))",
    "void_cast": "CT_RUN(out[0] = key[0]; (void)memcmp(key, in, 16))",
    "alone": "CT_RUN(memcmp(key, in, 16))",
    "constant": "CT_RUN(out[0] = key[0]; if (in[0]) look_up(key[1]))",
    "builtin": "CT_RUN(out[0] = key[0], __builtin_memcmp(key, in, 16), out[1] = 1)",
    "nested": "CT_RUN(out[0] = ({ in[0] ? (void)look_up(key[1]) : (void)0; key[0]; }))",
    "comma": "CT_RUN(out[0] = (look_up(key[1]), key[0]))",
    "load": "CT_RUN(out[0] = key[0]; plain[key[1]])",
    "quotient": "CT_RUN(out[0] = key[0]; (void)(key[1] / (in[0] | 1)))",
    "unread": "CT_RUN(out[0] = key[0]; uint8_t r = leaks_inlined(key[1], 1) + plain[0])",
    "local_array": "CT_RUN(uint8_t r[2]; store(r, key[1]))",
    "local_word": "CT_RUN({ uint8_t r; store(&r, key[1]); })",
    "unoptimised": "CT_RUN(if (key[0] & 1) out[0] = 1)",
    "half_folded": "ct_secret(in, 1); CT_RUN(out[0] = leaks_inlined(key[0], 1) + mix(*in, *in))",
    "returning": "CT_RUN(if (!out) return; out[0] = leaks_inlined(key[0], 16))",
}
SAFE = {
    "safe": "CT_RUN(for (int i = 0; i < 16; i++) out[i] = mix(key[i], in[i]))",
    "declared": "CT_RUN(uint8_t (*f)(uint8_t) = look_up, *p = out; size_t n = 1; "
    "p[n] = f(in[0]) + key[0])",
    "folded": "CT_RUN(out[0] = mix(key[0], key[0]))",
}
HELPERS = {"dropped_in_helper": "out[0] = late(key[0])", "hoisted": "first_use(key, out)"}
LOOK_UP = (
    "extern unsigned char plain[256];\nunsigned char look_up(unsigned char k) { return plain[k]; }"
)


def run(folder, name, bodies, cc, more="", engine="prove"):
    targets = "".join(keyed(target, body) for target, body in bodies.items())
    common = COMMON if bodies is HELPERS else COMMON[: COMMON.index("__attribute__((noinline")]
    (folder / name).write_text(PRELUDE + common + more + targets)
    other = name.replace("h.", "other.")
    (folder / other).write_text(LOOK_UP)
    return check_files(folder, name, other, f"--cc={cc}", "--opt=O2", f"--engine={engine}")


@pytest.mark.parametrize("name", ["h.c", "h.cpp"])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_both_forms_are_judged(tmp_path, cc, name):
    bodies = {target: body for target, body in LEAKS.items() if target != "returning"}
    checked = run(tmp_path, name, bodies | SAFE, cc)
    assert checked.verdicts() == dict.fromkeys(bodies, "leak") | dict.fromkeys(SAFE, "proved")
    assert len(checked.results) == len(bodies | SAFE)
    (finding,) = checked.findings("macro")
    assert "ct_run" not in finding["function"]
    assert finding["function"].startswith(("macro", "ctaudit_target_macro"))
    assert "LEAKS_OPTIMISED" in finding["source"]
    outlined = Path(checked.result("macro")["optimised_binary"]["path"]).read_bytes()
    assert name == "h.cpp" or b"__captured_stmt" in outlined or b"ct_run_outlined" in outlined
    assert len(checked.findings("load")) == 1
    assert ctaudit(tmp_path, "replay", "result.json", "--target=macro").returncode == 0


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_an_optimised_helper_cannot_move_or_drop_the_work(tmp_path, cc):
    assert run(tmp_path, "h.c", HELPERS, cc).verdicts() == dict.fromkeys(HELPERS, "leak")


@pytest.mark.parametrize(("cc", "name"), [("gcc", "h.c"), ("clang", "h.c"), ("clang", "h.cpp")])
def test_a_function_of_the_same_file_is_not_specialised_for_the_harness(tmp_path, cc, name):
    more = """
static const uint32_t modulus = 3329;
static __attribute__((noinline)) uint32_t by_value(uint32_t x, uint32_t q) { return x % q; }
__attribute__((noinline)) uint32_t by_address(uint32_t x, const uint32_t *q) { return x % *q; }
uint32_t exported(uint32_t x, uint32_t q) { return x % q; }
static void helper(uint8_t *out, uint32_t *x) { CT_RUN(*out = exported(*x, 3329)); }
"""
    word = "uint32_t x; memcpy(&x, key, 4);"
    bodies = {
        "constant": f"{word} CT_RUN(*out = by_value(x, 3329))",
        "address": f"{word} CT_RUN(*out = by_address(x, &modulus))",
        "in_helper": f"{word} helper(out, &x)",
    }
    if name == "h.cpp":
        more += "template <class T> [[gnu::noinline]] static T generic(T x, T q) { return x % q; }"
        bodies["generic"] = f"{word} CT_RUN(*out = generic(x, 3329U))"
    assert run(tmp_path, name, bodies, cc, more).verdicts() == dict.fromkeys(bodies, "leak")


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_nor_is_a_function_that_no_pointer_can_hide(tmp_path, cc):
    # In each, F is a name of its own and R a remainder of its own, so that none are merged.
    callees = {
        "generic": ("template <class T> APART T F(T x, T q) { return R; }", "F(x, 3329U)"),
        "method": ("struct F { APART U of(U x, U q); }; U F::of(U x, U q) { return R; }", "F().of"),
        "constructor": ("struct F { U r; APART F(U x, U q) { r = R; } };", "F(x, 3329).r"),
        "functor": ("struct { APART U operator()(U x, U q) { return R; } } F;", "F"),
        "lambda": ("auto F = [](U x, U q) APART { return R; };", "F"),
        "with_default": ("U F(U x, U q, U zero = 0) { return R + zero; }", "F"),
        "bracketed": ("U F(U x, U q) { return R; }", "(F)"),
        "pointer": ("U F_(U x, U q) { return R; } U (*const F[])(U, U) = {F_};", "F[0]"),
    }
    more, bodies = "#define APART __attribute__((noinline))\ntypedef uint32_t U;\n", {}
    for number, (name, (definition, callee)) in enumerate(callees.items()):
        call = callee if "3329" in callee else f"{callee}(x, 3329)"
        own = f"namespace {{ {definition} }}\n".replace(" R", f" x % q + {number}")
        more += f"{own}static void F_run(U *to, U x) {{ CT_RUN(*to = {call}); }}\n".replace(
            "F", name
        )
        bodies[name] = f"U x, r; memcpy(&x, key, 4); {name}_run(&r, x); *out = r"
    assert run(tmp_path, "h.cpp", bodies, cc, more).verdicts() == dict.fromkeys(bodies, "leak")


# In each, F is a function of its own. A declaration may follow the callee.
SPELLINGS = {
    "h.c": {
        "generic": "_Generic(x, U: F)",
        "chosen": "__builtin_choose_expr(1, F, F)",
        "conditional": "(sizeof x == 4 ? F : 0)",
        "dereferenced": "(*F)",
        "addressed": "(&F)",
        "cast": "((U (*)(U, U))F)",
        "after_comma": "((void)0, F)",
        "constant": "F_p; static U (*const F_p)(U, U) = F",
        "aliased": 'F_a; static U F_a(U, U) __attribute__((alias("F")))',
        "bracketed": "F_b; static APART U (F_b)(U x, U q) { return x % q - 1; }",
        "old_style": "F_o; static APART U F_o(x, q) U x, q; { return x % q - 2; }",
        "wrapped": "F_w; static inline U F_w(U x, U q) { return F(x, q); }",
        "wrapped_twice": "F_w; static inline U F_v(U x, U q) { return F(x, q); } "
        "static inline __attribute__((always_inline)) U F_w(U x, U q) { return F_v(x, q); }",
        "wrapped_old_style": "F_w; static U F_o(x, q) U x, q; { return x % q - 4; } "
        "static inline U F_w(U x, U q) { return F_o(x, q); }",
        "wrapped_table": "F_w; static const struct { U (*of)(U, U); } F_t = {F}; "
        "static inline U F_w(U x, U q) { return F_t.of(x, q); }",
        "inlined_in_wrapper": "F_w; static U F_i(U x, U q) { return x % q - 3; } "
        "static inline U F_w(U x, U q) { return F_i(x, q); }",
    },
    "h.cpp": {
        "reference": "F_r; static auto &F_r = F",
        "copied": "F_q; constexpr auto F_p = &F; constexpr auto F_q = F_p",
        "braced": "F_p; constexpr U (*F_p)(U, U){F}",
        "member": "F_s::of; struct F_s { static constexpr auto of = F; }",
        "wrapped": "F_w; inline U F_w(U x, U q) { return F(x, q); }",
        "wrapped_by_template": "F_w; template <class T> static U F_w(U x, T q) { return F(x, q); }",
        "wrapped_by_overload": "F_w; static inline U F_w(U x) { return x; } "
        "static inline U F_w(U x, U q) { return F(x, q); }",
        "wrapped_by_method": "F_s().of; namespace { struct F_s { U of(U x, U q) "
        "{ return F(x, q); } }; }",
        "wrapped_by_lambda": "F_l; static auto F_l = [](U x, U q) { return F(x, q); }",
        "wrapped_by_functor": "F_s(); namespace { struct F_s { U operator()(U x, U q) "
        "{ return F(x, q); } }; }",
        "wrapped_by_constructor": "(U)F_s; namespace { struct F_s { U r, s; "
        "F_s(U x, U q) : r{F(x, q)}, s(0) {} operator U() { return r; } }; }",
        "wrapped_by_member": "F_s<U>().of; namespace { template <class T> struct F_s "
        "{ T of(T, T); }; template <class T> T F_s<T>::of(T x, T q) { return F(x, q); } }",
        "cast": "static_cast<U (*)(U, U)>(F)",
    },
}


@pytest.mark.parametrize(("cc", "name"), [("gcc", "h.c"), ("clang", "h.c"), ("clang", "h.cpp")])
def test_however_the_call_is_spelled(tmp_path, cc, name):
    more, bodies = "#define APART __attribute__((noinline))\ntypedef uint32_t U;\n", {}
    for spelling, text in SPELLINGS[name].items():
        callee, _, declaration = text.partition("; ")
        statement = f"CT_RUN(*out = {callee}(x, 3329))"
        for place, call in ("target", statement), ("helper", "F_run(out, x)"):
            own = f"{spelling}_in_{place}"
            code = f"static APART U F(U x, U q) {{ return x % q + {len(bodies)}; }} {declaration};"
            code += f"static void F_run(uint8_t *out, U x) {{ {statement}; }}" * (place == "helper")
            more += code.replace("F", f"{own}_f") + "\n"
            bodies[own] = f"U x; memcpy(&x, key, 4); {call}".replace("F", f"{own}_f")
    assert run(tmp_path, name, bodies, cc, more).verdicts() == dict.fromkeys(bodies, "leak")


# Each has a file of its own, since one that cannot be marked changes how all are hidden.
AWKWARD_WRAPPERS = {
    "callback.c": (
        "static inline U apply(U (*g)(U, U), U x, U q) { return g(x, q); }",
        "apply(reduce, x, 3329)",
    ),
    "immediate.c": (
        "static inline __attribute__((always_inline)) U turn(U x, U q, const int n) {"
        '__asm__("roll %1, %0" : "+r"(x) : "I"(n)); return reduce(x, q); }',
        "turn(x, 3329, 7)",
    ),
    "lambda.cpp": (
        "template <class G> U apply(G g, U x) { return g(x); }",
        "apply([](U v) { return reduce(v, 3329); }, x)",
    ),
    "ill_formed_member.cpp": (
        "namespace { template <class T> struct Box { T v; T mod(T q) { return reduce(v, q); } "
        "T operator*() { return reduce(*v, 17); } }; }",
        "Box<U>{x}.mod(3329)",
    ),
    "undefined_callee.cpp": (
        "U elsewhere(U); struct Big { U operator%(U q) { return elsewhere(reduce(1, q)); } };",
        "reduce(x, 3329)",
    ),
}


@pytest.mark.parametrize("name", AWKWARD_WRAPPERS)
def test_a_wrapper_of_any_shape_builds_and_passes_no_constant_on(tmp_path, name):
    wrapper, call = AWKWARD_WRAPPERS[name]
    more = f"typedef uint32_t U; static U reduce(U x, U q) {{ return x % q; }}\n{wrapper}\n"
    bodies = {"t": f"U x; memcpy(&x, key, 4); CT_RUN(*out = {call})"}
    file = "h." + name.partition(".")[2]
    assert run(tmp_path, file, bodies, "clang", more).verdicts() == {"t": "leak"}


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_one_callee_without_an_address_does_not_expose_the_others(tmp_path, cc):
    more = """
namespace base { int reduce(const char *text); }
using base::reduce;
static uint32_t reduce(uint32_t x, uint32_t q) { return x % q; }
static uint32_t other(uint32_t x, uint32_t q) { return x % q + 1; }
static void overloaded_run(uint8_t *out, uint32_t x) { CT_RUN(*out = reduce(x, 3329)); }
static void other_run(uint8_t *out, uint32_t x) { CT_RUN(*out = other(x, 3329)); }
"""
    bodies = {
        n: f"uint32_t x; memcpy(&x, key, 4); {n}_run(out, x)" for n in ("overloaded", "other")
    }
    assert run(tmp_path, "h.cpp", bodies, cc, more).verdicts() == dict.fromkeys(bodies, "leak")


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_statements_that_may_return_are_optimised_in_place(tmp_path, cc):
    bodies = {"returning": LEAKS["returning"]}
    assert run(tmp_path, "h.c", bodies, cc).verdicts() == {"returning": "leak"}


def test_templates_and_members_are_optimised_for_the_trackers_too(tmp_path):
    more = """
template <int N, int M> uint8_t pick(uint8_t key, int n) { return leaks_inlined(key, n) + N; }
struct Box { uint8_t v; uint8_t get(int n) const { return leaks_inlined(v, n); } };
"""
    bodies = {
        "function": "CT_RUN(out[0] = key[0]; pick<1, 2>(key[1], 4))",
        "member": "Box box{key[0]}; CT_RUN(out[0] = box.get(4))",
    } | SAFE
    checked = run(tmp_path, "h.cpp", bodies, "clang-19", more, engine="taint,msan")
    for engine in "taint", "msan":
        verdicts = {name: checked.engine_check(name, engine)["verdict"] for name in bodies}
        assert verdicts == {"function": "leak", "member": "leak"} | dict.fromkeys(SAFE, "clean")


@pytest.mark.parametrize(
    ("statements", "is_twice"),
    [
        ("apart(out, key, sizeof key / 2)", False),
        ("out[0] |= value(&key[1], in[0]); ct_declassify(out, 1)", False),
        ("for (int i = 0; i < 16; i++) out[i] = value(key + i, n & 7)", False),
        ("out[0] = own(key[0])", False),
        ("out[0] = inlined(key[0])", True),
        ("apart(out, key, inlined(key[0]))", True),
        ("apart(out, key, -(n & 1) & 1665)", True),
        ("out[0] = key[0] * in[0]", True),
        ("apart(out, key, (8 + 7) / 8 + sizeof(key) / sizeof(key[0]))", False),
        ("apart(out, key, (key[0] * 16U + 3329 / 2) / 3329)", True),
        ("apart(out, key, key[0] * 16U / 3329)", True),
        ("if (n) apart(out, key, 1)", True),
    ],
)
def test_calls_of_code_that_is_compiled_apart_are_judged_once(tmp_path, statements, is_twice):
    declarations = """#include <ctaudit.h>
void apart(uint8_t *, const uint8_t *, size_t);
int value(const uint8_t *, int), n;
static inline int inlined(int x) { return x; }
__attribute__((noinline)) static int own(int x) { return x; }
"""
    (tmp_path / "h.c").write_text(declarations + keyed("t", f"CT_RUN({statements})"))
    text = run_tool(["gcc", "-E", f"-I{INCLUDE}", tmp_path / "h.c"])
    forms = write_forms(text, is_clang=False, is_cxx=False)
    assert not forms.literal
    assert forms.targets == ["t"] * is_twice


@pytest.mark.parametrize(("cc", "suffix"), [("gcc", ".c"), ("clang", ".cpp")])
def test_a_program_for_another_tool_drops_no_call(tmp_path, cc, suffix):
    marks = {
        "ctgrind": ("ctgrind.h", "ct_poison"),
        "memcheck": ("valgrind/memcheck.h", "VALGRIND_MAKE_MEM_UNDEFINED"),
    }
    for name, (header, mark) in marks.items():
        (tmp_path / f"{name}{suffix}").write_text(f"""#include <{header}>\n#include <stdio.h>
            unsigned char plain[256], sum;
            static int look_up(const unsigned char *key) {{ return plain[*key]; }}
            int main(void) {{
                unsigned char key[2] = {{1, 2}};
                {mark}(key, 2);
                for (int i = 0; i < 2; i++) puts("trying");
                sum = key[1] + 1;
                if (plain[0]) return 1; else look_up(key);
                return 0;
            }}""")
    files = [name + suffix for name in marks]
    checked = check_files(tmp_path, *files, f"--cc={cc}", "--opt=O2", "--engine=prove")
    assert checked.verdicts() == dict.fromkeys(marks, "leak")


def test_a_finding_has_the_callers_and_secrets_of_both_forms(tmp_path):
    source = """volatile uint8_t table[256];
    __attribute__((noipa)) void show(uint8_t x) { table[x] = 1; }
    static inline void late(uint8_t x, int n) {
        if (__builtin_constant_p(n)) show(x);
    }
    CT_TARGET(t) {
        uint8_t flag, key, copy;
        ct_secret(&flag, 1), ct_secret(&key, 1);
        CT_RUN(show(flag); late(key, 1); copy = key);
    }"""
    (finding,) = check(tmp_path, source, engine="prove").findings("t")
    assert finding["secrets"] == ["&flag", "&key"]
    assert [caller["function"] for caller in finding["reach"]["callers"]] == ["t", "late"]
