"""The headers of ct-verif, SMACK and dudect mean what they mean there."""

import subprocess

import pytest
from support import ROOT, check, check_files, keyed

OWN_COPY = """#include <smack.h>
void public_in(smack_value_t), public_out(smack_value_t);
void declassified_out(smack_value_t), public_invariant(smack_value_t);
"""
PRELUDE = """#include "ct-verif.h"
typedef struct { uint8_t turn, key[15]; } context;
volatile uint8_t table[256];
"""
OUT, RESULT = "__SMACK_values(out, 2)", "__SMACK_return_value()"
MEMBER = "__SMACK_value(c->turn)"
TURN = f"public_in({MEMBER});"
# The body of each wrapper, and whether it leaks.
WRAPPERS = {
    "secret_output": (f"public_out({OUT}); out[1] = c->key[0]; return 0;", True),
    "public_output": (f"{TURN} public_out({OUT}); out[1] = c->turn; return c->key[0];", False),
    "cleared_output": (f"*out = c->turn; public_out({OUT}); *out = 0; return *c->key;", False),
    "secret_result": (f"public_out({RESULT}); return c->key[0] << 24;", True),
    "public_result": (f"{TURN} public_out({RESULT}); *out = *c->key; return c->turn;", False),
    "declassified": (f"public_out({RESULT}); declassified_out({RESULT}); return c->turn;", False),
    "invariant": ("int x = c->turn; public_invariant(__SMACK_value(x)); return x;", True),
    "array": ("public_in(__SMACK_value(c->key)); return table[c->key[3]];", True),
    "member": (f"{TURN} return table[c->turn] ^ c->key[0];", False),
    "member_at_exit": (f"{TURN} public_out({MEMBER}); c->turn = *c->key; return 0;", True),
    "member_cleared": (f"public_out({MEMBER}); c->turn = 0; return *c->key;", False),
    "arbitrary": ("assert(out); return table[__VERIFIER_nondet_uchar()] ^ c->turn;", True),
}


@pytest.mark.parametrize(
    ("header", "engine", "cc"),
    [(None, "prove", "gcc"), (OWN_COPY, "taint", "gcc"), (None, "msan", "clang-19")],
    ids=["prove", "own copy", "msan"],
)
def test_what_a_wrapper_says_is_checked(tmp_path, header, engine, cc):
    names = list(WRAPPERS) if engine == "prove" else ["secret_result", "public_output"]
    bodies = (f"int {n}(uint8_t *out, context *c) {{ {WRAPPERS[n][0]} }}\n" for n in names)
    (tmp_path / "w.c").write_text(PRELUDE + "".join(bodies))
    (tmp_path / "other.c").write_text("#include <smack.h>\n")
    if header:
        (tmp_path / "ct-verif.h").write_text(header)
    calls = [f"--call={name}(out[2], secret[16])" for name in names]
    options = [f"--engine={engine}", f"--cc={cc}", "--opt=O2"]
    run = check_files(tmp_path, "w.c", "other.c", *options, *calls)
    passing = "proved" if engine == "prove" else "clean"
    assert run.verdicts() == {name: "leak" if WRAPPERS[name][1] else passing for name in names}
    assert "the wrapper calls public" in run.output


def test_an_output_that_a_harness_would_leave_unchecked_is_an_error(tmp_path):
    wrapper = f"#include <ct-verif.h>\nint f(uint8_t *k) {{ public_out({RESULT}); return *k; }}"
    harness = "int f(uint8_t *);" + keyed("t", "CT_RUN(out[0] = f(key))")
    run = check(tmp_path, harness, files={"w.c": wrapper})
    assert run.status == 2 and "--call" in run.output


def test_timecop_can_ask_what_is_poisoned(tmp_path):
    source = """#include <poison.h>
    CT_TARGET(t) {
        uint8_t k[2] = {0};
        poison(k + 1, 1);
        ct_require(!is_poisoned(k, 1) && is_poisoned(k, 2) == (uintptr_t)(k + 1));
        CT_RUN(k[0] = k[1]);
    }"""
    (result,) = check(tmp_path, source, engine="taint,msan,prove", cc="clang").results
    assert [each["verdict"] for each in result["checks"]] == ["clean", "clean", "proved"]


USES = {
    "smack.h": """int __VERIFIER_nondet_int(void);
int f(const char *p, int n) {
    const char a[2] = {0};
    __VERIFIER_assume(n < INT_MAX), __VERIFIER_assert(__VERIFIER_nondet_bool()), assert(p);
    public_out(__SMACK_value(a)), public_out(__SMACK_value(p)), public_out(__SMACK_value(p[n]));
    return __VERIFIER_nondet_int() + (int)__SMACK_nondet_unsigned_long_long();
}""",
    "poison.h": "int f(char *p) { poison(p, 1); return !is_poisoned(p, 1); }",
    "../ctaudit.h": """void f(void *const p, size_t n) {
    unsigned char a[n], b[8];
    ct_secret(p, n), ct_random(a, sizeof a), ct_classify(b, sizeof(b)), ct_secret(&n, sizeof n);
}""",
    "dudect.h": """bool f(void) {
    _mm_lfence();
    return printf("%" PRId64, cpucycles() - (int64_t)__rdtsc());
}""",
}


@pytest.mark.parametrize("header", USES)
@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "clang-19 -xc", "g++ -xc++"])
def test_a_header_brings_what_programs_rely_on(header, compiler):
    flags = ["-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-DDUDECT_IMPLEMENTATION"]
    command = [*compiler.split(), *flags, f"-I{ROOT}/src/ctaudit/include/compat", "-"]
    text = f"#include <{header}>\n{USES[header]}\n"
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
