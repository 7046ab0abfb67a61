"""`ctaudit check` from the outside: findings, faults, inputs and exit statuses."""

import os
import shutil
import subprocess

import pytest
from support import PRELUDE, TABLE, check, check_files, ctaudit, keyed

LEAKY = keyed("leaky", "CT_RUN(out[0] = table[in[0] ^ key[0]])")
FINE = keyed("fine", "CT_RUN(out[0] = in[0] ^ key[0])")
LOOK_UP = (
    "static const char t[256] = {1, 2};\nchar look_up(unsigned char i) {\n    return t[i];\n}\n"
)
CALLER = "char look_up(unsigned char);\n" + keyed("t", "CT_RUN(out[0] = look_up(key[0]))")


def test_one_leak_in_many_builds_is_one_finding(tmp_path):
    checked = check(
        tmp_path, CALLER, engine="taint", cc="gcc,clang", opt="O0,-O2,os", files={"s.c": LOOK_UP}
    )
    assert checked.status == 1
    assert checked.document["schema"] == 1
    assert [(r["compiler"], r["opt"]) for r in checked.results] == [
        (cc, opt) for cc in ("gcc", "clang") for opt in ("O0", "O2", "Os")
    ]
    for result in checked.results:
        (finding,) = result["checks"][0]["findings"]
        place = [finding[key] for key in ("kind", "file", "line", "function", "object")]
        assert place == ["address", "s.c", 3, "look_up", "harness"]
        assert [frame["function"] for frame in finding["stack"]] == ["look_up", "t"]
    assert checked.output.count("s.c:3: address: a memory address depends on secret `key`") == 1
    for part in ("return t[i];", "gcc -O0, gcc -O2, gcc -Os, clang -O0", "fix: Read every entry"):
        assert part in checked.output


def test_a_finding_names_only_the_secrets_that_reach_it(tmp_path):
    source = TABLE + "__attribute__((noinline)) static void f(uint8_t a, uint8_t b) {\n"
    source += "(void)table[a];\nif (b) table[0] = 1;\n}\n"
    body = "uint8_t mask; ct_random(&mask, 1); CT_RUN(f(mask, key[0]))"
    findings = check(tmp_path, source + keyed("t", body), engine="taint").findings("t")
    assert {f["kind"]: f["secrets"] for f in findings} == {"address": ["&mask"], "branch": ["key"]}


def test_taint_tries_edge_inputs_both_classes_and_dead_loads(tmp_path):
    bodies = {
        "zeros": "CT_RUN(out[1] = key[1]; if (!in[0] && !in[1]) out[0] = table[key[0]])",
        "ones": "CT_RUN(out[1] = key[1]; if ((in[0] & in[1]) == 255) out[0] = table[key[0]])",
        "class_one": "int c = ct_class(); CT_RUN(out[0] = c ? table[key[0]] : key[0])",
        "dead_load": "CT_RUN((void)table[key[0]])",
    }
    source = TABLE + "".join(keyed(*item) for item in bodies.items())
    assert check(tmp_path, source, engine="taint").verdicts() == dict.fromkeys(bodies, "leak")


def test_taint_does_not_blame_a_loops_jump_for_the_look_up_at_its_head(tmp_path):
    source = """__attribute__((noipa)) static void sum(volatile uint8_t *row, uint8_t *out) {
        long turns = 8;
        __asm__("jmp 1f; 1: xor (%2,%1), %0; dec %1; jnz 1b" : "+r"(*out), "+r"(turns) : "r"(row));
    }"""
    body = "CT_RUN(sum(table + key[0] % 128, out))"
    checked = check(tmp_path, TABLE + source + keyed("t", body), engine="taint")
    assert [finding["kind"] for finding in checked.findings("t")] == ["address"]


def test_memory_faults_are_unknown_not_leaks(tmp_path):
    source = TABLE + keyed("uninit", "uint8_t u[1]; CT_RUN(out[0] = table[u[0]] ^ key[0])")
    source += keyed("overread", "uint8_t *p = calloc(1, 4); CT_RUN(out[0] = p[4] ^ key[0])")
    checked = check(tmp_path, source, engine="taint")
    assert checked.verdicts() == {"uninit": "unknown", "overread": "unknown"}
    assert "uninitialised" in checked.result("uninit")["reason"]
    assert checked.status == 3


def test_a_broken_target_is_an_error_and_the_others_finish(tmp_path):
    faults = {
        "crashes": ("CT_RUN(*(volatile int *)8 = key[0])", "SIGSEGV at harness.c:"),
        "aborts": ('fputs("oh no", stderr); abort()', "oh no"),
        "traps": ("__builtin_trap()", "SIGILL"),
        "overflows": ("out[0] = deep(1)", "SIGSEGV"),
        "hangs": ("CT_RUN(for (;;) out[0] += key[0])", "hung"),
        "floods": ('for (;;) puts("more")', "hung"),
        "exits": ("CT_RUN(out[0] = key[0]); exit(0)", "exited with status 0"),
        "fails": ("CT_RUN(out[0] = key[0]); ct_require(out[1] == 1)", "out[1] == 1 at harness.c"),
        "kills_server": ("kill(getppid(), SIGKILL); pause()", "ended outside any target"),
    }
    source = "#include <signal.h>\n#include <unistd.h>\n"
    source += "static int deep(volatile int n) { return n ? deep(n) ^ deep(n + 1) : 0; }\n"
    source += "".join(keyed(name, body) for name, (body, _) in faults.items())
    source += keyed("prints", 'CT_RUN(printf("%d\\n", in[0]); free(malloc(9)); out[0] = key[0])')
    checked = check(
        tmp_path,
        source,
        "--timeout",
        "2",
        engine="taint",
        files={"bad.c": "#include <ctaudit.h>\nint x = ;"},
    )
    assert checked.verdicts() == {
        None: "error",
        "prints": "clean",
        **dict.fromkeys(faults, "error"),
    }
    assert checked.status == 2
    assert "bad.c:2" in checked.result(None)["reason"]
    assert checked.result(None)["file"] == "bad.c"
    for name, (_, cause) in faults.items():
        assert cause in checked.result(name)["reason"], name


def test_a_program_that_does_not_link_or_start_is_an_error(tmp_path):
    assert "look_up" in check(tmp_path, CALLER).result(None)["reason"]
    source = FINE + "__attribute__((constructor)) static void early(void) { exit(7); }"
    assert "status 7" in check(tmp_path, source).result(None)["reason"]


def test_target_selection_and_exit_statuses(tmp_path):
    source = TABLE + LEAKY + FINE + keyed("lacks", 'ct_needs(0, "a quantum computer")')
    source += "#define MAKE(x) CT_TARGET_EACH(x##_n, n, 1, 16)\nMAKE(copy)"
    source += "{ uint8_t k[16], o[16]; ct_secret(k, n); CT_RUN(memcpy(o, k, n)); ct_output(o, n); }"
    passing = check(tmp_path, source, "--target", "fi*,copy_n")
    assert passing.verdicts() == dict.fromkeys(("fine", "copy_n/1", "copy_n/16"), "proved")
    assert passing.status == 0
    lacking = check(tmp_path, source, "--target", "lacks")
    assert (lacking.status, lacking.engine_check("lacks")["reason"]) == (3, "unavailable")
    misspelt = check(tmp_path, source, "--target", "fine,leeky")
    assert misspelt.status == 2
    assert "did you mean 'leaky'" in misspelt.output


def test_an_engine_that_is_missing_is_not_a_pass(tmp_path):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("gcc", "as", "ld", "addr2line"):
        (tools / name).symlink_to(shutil.which(name))
    checked = check(tmp_path, FINE, engine="taint", env={**os.environ, "PATH": str(tools)})
    assert (checked.status, checked.verdicts()) == (3, {"fine": "skipped"})
    assert "Valgrind is not installed" in checked.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.c"], "missing.c: no such file"),
        (["notes.txt"], "not a C, C++, Rust or assembly source"),
        (["plain.c"], "no target in plain.c"),
        (["plain.c", "--engine", "tiant"], "did you mean 'taint'"),
        (["plain.c", "--engine", ""], "--engine: needs a value"),
        (["plain.c", "--opt", "O9"], "unknown optimisation level 'O9'"),
        (["plain.c", "--cc", "no-such-cc"], "was not found"),
        (["plain.c", "--cc", "true"], "is not a gcc or Clang"),
        (["plain.c", "--json", "."], "it is a folder"),
        (["plain.c", "--", "-O3"], "--opt"),
        ([], "name the files to check"),
    ],
)
def test_bad_usage_names_its_cause(tmp_path, arguments, message):
    (tmp_path / "plain.c").write_text("int x;")
    (tmp_path / "notes.txt").write_text("")
    done = ctaudit(tmp_path, "check", *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_long_names_cxx_and_a_main_in_the_code_under_test(tmp_path):
    (tmp_path / "h.cc").write_text("""
#define CTAUDIT_NO_SHORT_NAMES
#include <ctaudit.h>
#include <vector>
static int ct_equal(int a, int b) { return a == b; }
CT_TARGET(t) {
    std::vector<uint8_t> table(256), key(1);
    ctaudit_secret(key.data(), 1);
    CT_RUN(key[0] = ct_equal(table[key[0]], 1));
}""")
    (tmp_path / "app.c").write_text("int main(void) { return 9; }")
    checked = check_files(tmp_path, "h.cc", "app.c", "--opt", "O2", "--", "-std=c++17")
    assert checked.verdicts() == {"t": "leak"}


def test_prebuilt_libraries_and_awkward_paths(tmp_path):
    folder = tmp_path / "café, 100% <b>"
    folder.mkdir()
    (folder / "s.c").write_text(LOOK_UP)
    (folder / "my harness.c").write_text(PRELUDE + CALLER)
    subprocess.run(
        ["gcc", "-O2", "-shared", "-fPIC", "-s", "s.c", "-o", "libs.so"], cwd=folder, check=True
    )
    for arguments in (["libs.so"], ["--", "-L.", "-ls"]):
        checked = check_files(folder, "my harness.c", "--cc", "gcc", "--opt", "O2", *arguments)
        for answer in checked.result("t")["checks"]:
            for finding in answer["findings"]:
                place = finding["object"], finding["function"], finding["file"]
                assert place == ("libs.so", "look_up", None)
        assert checked.verdicts() == {"t": "leak"}


def test_users_text_stays_text(tmp_path):
    source = TABLE + keyed("t", "CT_RUN(out[0] = table[key[0]]) /* <script>[bold]\x1b[2J */")
    checked = check(tmp_path, source, "--html", "out/report.html")
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;[bold]" in page
    assert "<script>" not in page
    assert "<script>[bold]" in checked.output
    assert "\x1b" not in checked.output
