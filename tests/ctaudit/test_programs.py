"""Programs written for other tools run unchanged."""

import pytest
from support import check_files

MARKS = {
    "ctgrind": ("ctgrind.h", "ct_poison", "ct_unpoison"),
    "timecop": ("poison.h", "poison", "unpoison"),
    "valgrind": ("valgrind/memcheck.h", "VALGRIND_MAKE_MEM_UNDEFINED", "VALGRIND_MAKE_MEM_DEFINED"),
}
ENDINGS = {
    "leaks": ("out[0] = table[key[0]];", "return 0;"),
    "leaks_then_exits": ("if (key[3] & 1) table[0] = 1;", "exit(0);"),
    "safe": ("for (int i = 0; i < 16; i++) out[i] = key[i] * 3;", "exit(0);"),
    "fails": ("for (int i = 0; i < 16; i++) out[i] = key[i] * 3;", "return 1;"),
    "unused": ("", "return 0;"),
    "prints": ('printf("%d", key[0]);', "return 0;"),
}


def program(style, work, ending):
    header, mark, unmark = MARKS[style]
    return f"""#include <{header}>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
volatile unsigned char table[256];
unsigned char key[16], out[16];
int main(int argc, char **argv) {{
    static int runs;
    if (runs++ || argc != 1 || !argv[0]) abort();
    FILE *source = fopen("/dev/zero", "r");
    if (!source || fread(key, 1, 16, source) != 16 || !time(NULL)) return 1;
    {mark}(key, sizeof key);
    {work}
    {unmark}(out, sizeof out);
    for (int i = 0; i < 16; i++) printf("%02x", out[i]);
    fprintf(stderr, "%s %d\\n", "done", out[1]);
    puts("");
    {ending}
}}
"""


def write_and_check(folder, sources, *arguments, cc="gcc"):
    for name, text in sources.items():
        (folder / name).write_text(text)
    names = [name for name in sources if not name.endswith(".h")]
    return check_files(folder, *names, "--cc", cc, "--opt", "O2", *arguments)


@pytest.mark.parametrize("style", MARKS)
def test_a_main_is_judged_from_its_first_mark_to_its_end(tmp_path, style):
    sources = {f"{name}.c": program(style, *parts) for name, parts in ENDINGS.items()}
    run = write_and_check(tmp_path, sources)
    assert run.verdicts() == {
        "leaks": "leak",
        "leaks_then_exits": "leak",
        "safe": "proved",
        "fails": "unknown",
        "unused": "error",
        "prints": "leak",
    }
    for engine in ("taint", "prove"):
        assert [f["line"] for f in run.findings("leaks", engine)] == [13]
        assert [f["line"] for f in run.findings("leaks_then_exits", engine)] == [13]
    assert run.engine_check("safe", "taint")["verdict"] == "clean"
    assert "status 1" in run.result("fails")["reason"]


def test_nothing_that_goes_unseen_passes(tmp_path):
    works = {
        "bits": 'out[0] = key[0]; (void)VALGRIND_SET_VBITS(out, "\\xff", 1);',
        "silenced": "VALGRIND_DISABLE_ERROR_REPORTING; out[0] = table[key[0]];",
        "long_unused": "for (int i = 0; i < 30000; i++) table[0]++;",
        "long_used": "for (int i = 0; i < 30000; i++) table[0]++; out[0] = key[0] + 1;",
    }
    sources = {f"{name}.c": program("valgrind", work, "return 0;") for name, work in works.items()}
    assert write_and_check(tmp_path, sources, "--engine=taint").verdicts() == {
        "bits": "error",
        "silenced": "leak",
        "long_unused": "unknown",
        "long_used": "clean",
    }


def test_msan_judges_a_main_and_timing_does_not_apply(tmp_path):
    sources = {"leaks.c": program("ctgrind", *ENDINGS["leaks"])}
    run = write_and_check(tmp_path, sources, "--engine", "msan,timing", cc="clang")
    assert [f["line"] for f in run.findings("leaks", "msan")] == [13]
    assert run.engine_check("leaks", "timing")["reason"] == "inapplicable"


def test_a_program_may_insist_on_memcheck(tmp_path):
    work = """
    if (!RUNNING_ON_VALGRIND || VALGRIND_MAKE_MEM_DEFINED(NULL, 0) == 0) return 1;
    out[0] = table[key[0]];"""
    text = program("valgrind", work, "return 0;").replace("runs++", "!RUNNING_ON_VALGRIND")
    run = write_and_check(tmp_path, {"insists.c": text})
    assert [c["verdict"] for c in run.result("insists")["checks"]][:2] == ["leak", "leak"]


def test_a_main_that_marks_nothing_is_an_error(tmp_path):
    run = write_and_check(tmp_path, {"plain.c": "int main(void) { return 0; }"})
    assert (run.status, run.verdicts()) == (2, {"plain": "error"})
    assert "marks no secret" in run.output


@pytest.mark.parametrize("is_split", [False, True])
def test_a_program_beside_a_harness_is_not_left_out(tmp_path, is_split):
    harness = """#include <ctaudit.h>
    CT_TARGET(copy) { char a, b; ct_secret(&a, 1); CT_RUN(b = a + 1); ct_output(&b, 1); }"""
    sources = {"harness.c": harness, "leaks.c": program("valgrind", *ENDINGS["leaks"])}
    if is_split:
        sources["work.c"] = sources["leaks.c"].replace("int main", "int work")
        sources["leaks.c"] = "int work(int, char **); int main(int n, char **a) { work(n, a); }"
    assert write_and_check(tmp_path, sources).verdicts() == {"copy": "proved", "leaks": "leak"}


ELSEWHERE = """#include <stdlib.h>
#include <unistd.h>
#include <valgrind/memcheck.h>
static volatile unsigned char table[256], key[2];
static void mark(void) { VALGRIND_MAKE_MEM_UNDEFINED(key, 1); table[0] = key[0] + 1; }
static void leak(void) { table[key[0]] = 1; }
"""
RDRAND = 'long x; __asm__ volatile("rdrand %0" : "=r"(x));'


def test_what_happens_outside_main_is_judged_or_refused(tmp_path):
    early = "__attribute__((constructor)) void f(void) { VALGRIND_MAKE_MEM_UNDEFINED(key + 1, 1); }"
    mains = {
        "handler": "int main(void) { atexit(leak); mark(); }",
        "late": "__attribute__((destructor)) void f(void) { leak(); } int main(void) { mark(); }",
        "early": early + "int main(void) { mark(); table[key[1]] = 1; }",
        "draws": "int main(void) { " + RDRAND + " table[x & 1] = 1; }",
        "forks": "int main(void) { mark(); if (fork() == 0) leak(); }",
    }
    run = write_and_check(tmp_path, {f"{name}.c": ELSEWHERE + text for name, text in mains.items()})
    assert run.verdicts() == {
        "handler": "leak",
        "late": "leak",
        None: "error",
        "draws": "leak",
        "forks": "error",
    }
    assert "a constructor marks a secret" in run.result(None)["reason"]
    assert "forks" in run.result("forks")["reason"]


DUDECT = """
#define DUDECT_IMPLEMENTATION
#include "dudect.h"
static uint8_t tag[64];
static int (*compare)(const volatile uint8_t *);
static int early(const volatile uint8_t *x) {
    for (int i = 0; i < 64; i++) if (x[i] != tag[i]) return 1;
    return 0;
}
static int steady(const volatile uint8_t *x) {
    int sum = 0;
    for (int i = 0; i < x[64]; i++) sum |= x[i] ^ tag[i];
    return sum;
}
uint8_t do_one_computation(uint8_t *data) { return compare(data); }
void prepare_inputs(dudect_config_t *c, uint8_t *input, uint8_t *classes) {
    randombytes(input, c->number_measurements * c->chunk_size);
    for (size_t i = 0; i < c->number_measurements; i++, input += c->chunk_size) {
        if ((classes[i] = randombit()) == 0) memcpy(input, tag, 64);
        input[64] = 64;
    }
}
static void test(int (*function)(const volatile uint8_t *)) {
    dudect_config_t config = {.chunk_size = 65, .number_measurements = 500};
    dudect_ctx_t context;
    compare = function;
    dudect_init(&context, &config);
    while (dudect_main(&context) == DUDECT_NO_LEAKAGE_EVIDENCE_YET) {}
    dudect_free(&context);
}
int main(void) { randombytes(tag, sizeof tag); test(steady); test(early); return 0; }
"""
# Stands for a project's own copy of the header, whose test never ends.
OWN_COPY = """
#include_next <dudect.h>
int dudect_init(dudect_ctx_t *c, dudect_config_t *config) { c->config = config; return 0; }
dudect_state_t dudect_main(dudect_ctx_t *c) { (void)c; return DUDECT_NO_LEAKAGE_EVIDENCE_YET; }
int dudect_free(dudect_ctx_t *c) { (void)c; return 0; }
"""


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("header", [{}, {"dudect.h": OWN_COPY}], ids=["ours", "own copy"])
def test_each_test_of_a_dudect_program_is_a_target(tmp_path, header, cc):
    run = write_and_check(tmp_path, {"tags.c": DUDECT, **header}, "--engine", "taint,prove", cc=cc)
    assert run.verdicts() == {"tags/1": "proved", "tags/2": "leak"}
    assert [f["line"] for f in run.findings("tags/2", "prove")] == [7]


@pytest.mark.parametrize(
    "goes_on", ["round < 100000", "time(NULL) < start + 600", "clock() < 60 * CLOCKS_PER_SEC"]
)
def test_no_dudect_test_is_lost_behind_a_long_one(tmp_path, goes_on):
    main = f"""#include <time.h>
    int main(void) {{
        dudect_config_t config = {{65, 100}};
        dudect_ctx_t contexts[2];
        for (int i = 0; i < 2; i++) dudect_init(contexts + i, &config);
        compare = steady;
        for (long round = 0, start = time(NULL); {goes_on}; round++)
            if (dudect_main(contexts) == DUDECT_LEAKAGE_FOUND) return 1;
        compare = early;
        for (;;) dudect_main(contexts + 1);
    }}"""
    text = DUDECT.partition("int main")[0] + main
    run = write_and_check(tmp_path, {"tags.c": text}, "--engine", "prove")
    assert run.verdicts() == {"tags/1": "proved", "tags/2": "leak"}


def test_a_dudect_program_is_timed_by_default_and_ends(tmp_path):
    run = write_and_check(tmp_path, {"tags.c": DUDECT}, "--target", "tags/2")
    assert run.engine_check("tags/2", "timing")["verdict"] == "leak"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("randombit()", "0", "only one class"), ("test(early)", "if (!fork()) test(early)", "forks")],
)
def test_a_dudect_program_that_cannot_be_judged_is_an_error(tmp_path, old, new, message):
    run = write_and_check(tmp_path, {"tags.c": DUDECT.replace(old, new)})
    assert run.status == 2
    assert message in run.output


WRAPPERS = """
#include "ct-verif.h"
#include <stdint.h>
volatile uint8_t table[256];
static int work(const uint32_t *in, const uint8_t *key, uint8_t turn) {
    return table[in[3] & 255] ^ table[turn] ^ key[0];
}
int annotated(const uint32_t *in, const uint8_t *key, uint8_t turn) {
    public_in(__SMACK_value(in));
    public_in(__SMACK_value(turn));
    public_in(__SMACK_values(in, 4));
    return work(in, key, turn);
}
int too_few(const uint32_t *in, const uint8_t *key, uint8_t turn) {
    public_in(__SMACK_value(turn));
    public_in(__SMACK_values(in, 3));
    declassified_out(__SMACK_return_value());
    return work(in, key, turn);
}
"""
DECLARATIONS = "#include <smack.h>\nvoid public_in(smack_value_t), declassified_out(smack_value_t);"


@pytest.mark.parametrize("header", [{}, {"ct-verif.h": DECLARATIONS}], ids=["ours", "own copy"])
def test_ct_verif_annotations_make_inputs_public(tmp_path, header):
    calls = [f"--call={name}(secret[16], secret[1], secret)" for name in ("annotated", "too_few")]
    run = write_and_check(tmp_path, {"wrappers.c": WRAPPERS, **header}, *calls)
    assert run.verdicts() == {"annotated": "proved", "too_few": "leak"}
