"""One test for each way in which a check could pass without having looked."""

import os

import pytest
from support import TABLE, check, check_files, keyed

PASSES = {"taint": "clean", "prove": "proved"}
each_engine = pytest.mark.parametrize("engine", PASSES)


@each_engine
def test_the_compiler_cannot_delete_or_hoist_the_judged_call(tmp_path, engine):
    source = """
static const uint8_t sbox[256] = {1, 2, 3, [200] = 7};
static uint8_t pure(uint8_t x) { return sbox[x]; }
static uint8_t helper(uint8_t x) { uint8_t r = 0; CT_RUN(r = pure(x)); return r; }
"""
    source += keyed(
        "twice", "out[1] = pure(key[0]); ct_classify(out, 2); CT_RUN(out[0] = pure(key[0]))"
    )
    source += keyed("in_helper", "out[0] = helper(key[0])")
    checked = check(tmp_path, source, engine=engine, cc="gcc,clang", opt="O3")
    assert checked.verdicts() == {"twice": "leak", "in_helper": "leak"}


def test_a_result_says_when_the_code_lives_in_the_harness(tmp_path):
    source = "uint8_t apart(uint8_t);\nstatic uint8_t here(uint8_t x) { return x ^ 1; }\n"
    source += keyed("inside", "CT_RUN(out[0] = here(key[0]))")
    source += keyed("outside", "CT_RUN(out[0] = apart(key[0]))")
    apart = "unsigned char apart(unsigned char x) { return x ^ 1; }"
    checked = check(tmp_path, source, files={"apart.c": apart})
    assert "lives in the harness" in checked.result("inside")["notes"][0]
    assert checked.result("outside")["notes"] == []


def test_a_target_that_checks_nothing_is_an_error(tmp_path):
    source = "CT_TARGET(no_secret) { uint8_t x; ct_public(&x, 1); CT_RUN(x ^= 1); }\n"
    source += "CT_TARGET(no_bytes) { uint8_t x = 0; ct_secret(&x, 0); CT_RUN(x ^= 1); }\n"
    bodies = {
        "no_run": ("out[0] = key[0]", "neither CT_RUN"),
        "unreached": ("if (out[0]) CT_RUN(out[0] = key[0])", "neither CT_RUN"),
        "empty_run": ("CT_RUN((void)0)", "reads no secret"),
        "public_only": ("out[1] = key[1]; CT_RUN(out[0] = in[0] * 3)", "reads no secret"),
        "public_copy": ("volatile size_t n = 16; CT_RUN(memcpy(out, in, n))", "reads no secret"),
        "long_public": ("CT_RUN(for (int i = 0; i < 200; i++) out[0] += in[0])", "reads no secret"),
        "given_away": ("ct_declassify(key, 16); CT_RUN(out[0] = key[0])", "reads no secret"),
        "empty_claim": ("ct_equal(key, in, 0)", "no bytes"),
        "vain_claim": ("ct_equal(key, key, 16)", "with itself"),
        "left_early": ("CT_RUN(out[0] = key[0]; return)", "left CT_RUN"),
    }
    source += "".join(keyed(name, body) for name, (body, _) in bodies.items())
    checked = check(tmp_path, source)
    assert set(checked.verdicts().values()) == {"error"}
    assert checked.status == 2
    for name in ("no_secret", "no_bytes"):
        assert "no secret is marked" in checked.result(name)["reason"]
    for name, (_, cause) in bodies.items():
        assert cause in checked.result(name)["reason"], name


def test_overwriting_what_set_up_left_in_a_register_reads_no_secret(tmp_path):
    registers = {
        "sse": ("sse2", "movd %0, %%xmm9", "pxor %xmm9, %xmm9"),
        "x87": ("mmx", "movd %0, %%mm3; emms", "pxor %mm3, %mm3; emms"),
        "upper": ("avx512f", "vmovd %0, %%xmm30", "vpxord %zmm30, %zmm30, %zmm30"),
        "mask": ("avx512f", "kmovw %0, %%k6", "kxorw %k0, %k0, %k6"),
    }
    source = "".join(
        keyed(
            name,
            f"""int has = __builtin_cpu_supports("{feature}");
            if (has) __asm__ volatile("{leave}" :: "r"((int)key[0]));
            CT_RUN(if (has) __asm__("{overwrite}"))""",
        )
        for name, (feature, leave, overwrite) in registers.items()
    )
    checked = check(tmp_path, source)
    for name in registers:
        assert "reads no secret" in checked.result(name)["reason"], name


def test_every_way_of_reading_a_secret_counts(tmp_path):
    source = "static const uint8_t fixed[16] = {9};\n"
    bodies = {
        "derived": "uint8_t d = key[0] * 5; CT_RUN(out[0] = d)",
        "classified": "memcpy(out, key, 1); ct_classify(out, 1); CT_RUN(out[1] = out[0])",
        "copied": "volatile size_t n = 16; CT_RUN(memcpy(out, key, n))",
        "string_move": """void *d = out, *s = key; size_t n = 16;
            CT_RUN(__asm__ volatile("rep movsb" : "+D"(d), "+S"(s), "+c"(n) :: "memory"))""",
        "late": "CT_RUN(for (int i = 0; i < 20000; i++) out[1] += in[0]; out[0] = key[0])",
        "second_run": "CT_RUN(out[0] = in[0]); CT_RUN(out[1] = key[0])",
        "edge_input_only": "CT_RUN(if (in[0] == 0 && in[1] == 0) out[0] = key[0])",
        "drawn_inside": "CT_RUN(ct_random(out, 16); out[0] ^= out[1] ^ key[0])",
    }
    alone = {
        "constant": "ct_classify(fixed, 16); CT_RUN(x = *(volatile uint8_t *)fixed)",
        "only_drawn": "CT_RUN(ct_random(&x, 1); x ^= 1)",
    }
    source += "".join(f"CT_TARGET({name}) {{ uint8_t x; {body}; }}" for name, body in alone.items())
    checked = check(
        tmp_path, source + "".join(keyed(*item) for item in bodies.items()), engine="taint"
    )
    assert checked.verdicts() == dict.fromkeys(bodies | alone, "clean")


def test_taint_lost_in_set_up_is_unknown_until_classified(tmp_path):
    lose = "uint8_t sub = table[key[0]];"
    source = "static uint8_t table[256];\nstatic void fill(void) {"
    source += " for (int i = 0; i < 256; i++) table[i] = i * 7; }\n"
    source += keyed("lost", f"fill(); {lose} CT_RUN(out[0] = table[sub])")
    source += keyed("repaired", f"fill(); {lose} ct_classify(&sub, 1); CT_RUN(out[0] = table[sub])")
    source += keyed("fine", f"fill(); {lose} ct_classify(&sub, 1); CT_RUN(out[0] = sub ^ 1)")
    source += keyed("afterwards", "CT_RUN(out[0] = key[0] ^ 1); out[1] = table[out[0]]")
    checked = check(tmp_path, source, engine="taint")
    assert checked.verdicts() == {
        "lost": "unknown",
        "repaired": "leak",
        "fine": "clean",
        "afterwards": "clean",
    }
    assert "ct_classify" in checked.result("lost")["reason"]


@each_engine
def test_an_alarm_elsewhere_does_not_hide_the_same_one(tmp_path, engine):
    """Memcheck reports each place, with its nearest callers, only once."""
    source = TABLE + "#define DEEP __attribute__((noinline)) static uint8_t\n"
    source += "DEEP f0(uint8_t x) { return table[x]; }\n"
    source += "".join(f"DEEP f{i}(uint8_t x) {{ return f{i - 1}(x) + 1; }}\n" for i in range(1, 7))
    body = "out[1] = f6(key[1]); ct_classify(out, 2); CT_RUN(out[0] = f6(key[0]))"
    checked = check(tmp_path, source + keyed("first", body) + keyed("second", body), engine=engine)
    for name in ("first", "second"):
        assert [f["function"] for f in checked.findings(name)] == ["f0"]


@each_engine
def test_a_key_that_the_code_draws_is_secret(tmp_path, engine):
    draws = {
        "getrandom_": "getrandom(&k, 8, 0)",
        "getentropy_": "getentropy(&k, 8)",
        "by_number": "syscall(SYS_getrandom, &k, 8, 0)",
        "rdrand": '__asm__ volatile("rdrand %0" : "=r"(k) :: "cc")',
        "rdrand_r9d": '__asm__ volatile("rdrand %%r9d; mov %%r9, %0" : "=r"(k) :: "cc", "r9")',
    }
    source = "#include <sys/random.h>\n#include <sys/syscall.h>\n#include <unistd.h>\n" + TABLE
    for name, draw in draws.items():
        source += f"CT_TARGET({name}) {{ uint64_t k; CT_RUN({draw}; k = table[k & 255]); }}\n"
    assert check(tmp_path, source, engine=engine).verdicts() == dict.fromkeys(draws, "leak")


@each_engine
def test_declassifying_an_output_excuses_no_earlier_look_up(tmp_path, engine):
    source = TABLE
    source += keyed("before", "CT_RUN(out[0] = table[in[0] ^ key[0]]; ct_declassify(out, 1))")
    source += keyed(
        "after", "CT_RUN(out[0] = key[0] * 3; ct_declassify(out, 1); (void)table[out[0]])"
    )
    assert check(tmp_path, source, engine=engine).verdicts() == {
        "before": "leak",
        "after": PASSES[engine],
    }


@each_engine
def test_valgrind_requests_are_honoured(tmp_path, engine):
    mark = "uint8_t k = 5; if (RUNNING_ON_VALGRIND) VALGRIND_MAKE_MEM_UNDEFINED(&k, 1);"
    source = f"""#include <valgrind/memcheck.h>
{TABLE}
CT_TARGET(marked) {{ {mark} CT_RUN(k = table[k]); }}
CT_TARGET(unmarked) {{ {mark} CT_RUN(k ^= 1; VALGRIND_MAKE_MEM_DEFINED(&k, 1); k = table[k]); }}
"""
    checked = check(tmp_path, source, engine=engine)
    assert checked.verdicts() == {"marked": "leak", "unmarked": PASSES[engine]}


def test_results_record_what_valgrind_ran(tmp_path):
    source = """
__attribute__((noinline)) static uint8_t wide(uint8_t x) { return x + 1; }
__attribute__((noinline)) static uint8_t narrow(uint8_t x) { return x + 2; }
"""
    call = '__builtin_cpu_supports("avx512f") ? wide(key[0]) : narrow(key[0])'
    answer = check(
        tmp_path, source + keyed("t", f"CT_RUN(out[0] = {call})"), engine="taint"
    ).engine_check("t")
    assert "ssse3" in answer["cpu_features"]
    assert answer["functions"] == ["wide" if "avx512f" in answer["cpu_features"] else "narrow"]


def test_a_blind_engine_fails_the_run(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "valgrind").write_text('#!/bin/sh\nfor last; do :; done\nexec "$last"\n')
    (tools / "valgrind").chmod(0o755)
    env = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"}
    checked = check(
        tmp_path, TABLE + keyed("t", "CT_RUN(out[0] = table[key[0]])"), engine="taint", env=env
    )
    assert checked.verdicts() == {"t": "unknown"}
    assert checked.status == 1
    assert "control not seen" in checked.output


def test_valgrind_options_of_the_user_cannot_silence_it(tmp_path):
    env = {**os.environ, "VALGRIND_OPTS": "--undef-value-errors=no"}
    checked = check(
        tmp_path, TABLE + keyed("t", "CT_RUN(out[0] = table[key[0]])"), engine="taint", env=env
    )
    assert checked.verdicts() == {"t": "leak"}


def test_a_prototype_inside_a_target_cannot_turn_optimisation_off(tmp_path):
    source = keyed("inner", "uint8_t triple(uint8_t); CT_RUN(out[0] = triple(key[0]))")
    definition = "#include <stdint.h>\nuint8_t triple(uint8_t x) { return 3 * x; }\n"
    checked = check(tmp_path, source + definition, engine="prove", cc="gcc", opt="O2")
    assert checked.status == 2
    assert "triple is declared inside a target" in checked.output

    (tmp_path / "apart.c").write_text(definition)
    checked = check(tmp_path, source, "apart.c", engine="prove", cc="gcc", opt="O2")
    assert checked.verdicts() == {"inner": "proved"}


def test_a_prototype_inside_a_cxx_target_cannot_turn_optimisation_off(tmp_path):
    target = keyed("inner", "uint8_t triple(uint8_t); CT_RUN(out[0] = triple(key[0]))")
    definition = "uint8_t triple(uint8_t x) { return 3 * x; }\n"
    for name, text in {"after.cpp": target + definition, "before.cpp": definition + target}.items():
        (tmp_path / name).write_text("#include <ctaudit.h>\n" + text)
    options = "--engine=prove", "--cc=gcc", "--opt=O2"
    checked = check_files(tmp_path, "after.cpp", "before.cpp", *options)
    assert checked.verdicts() == {None: "error", "inner": "proved"}
    assert "after.cpp: triple is declared inside a target" in checked.output
