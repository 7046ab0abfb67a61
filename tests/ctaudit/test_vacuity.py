"""What a target checks is decided for all inputs, and not by the samples."""

import pytest
from support import TABLE, check, check_files

COMMON = """
#define APART __attribute__((noipa)) static
#define RARE (in == 0x0123456789abcdef)
#define OTHER ct_secret(other, 1)
APART uint8_t look_up(const uint8_t *k) { return table[*k]; }
APART uint8_t add(const uint8_t *k) { return *k + 1; }
APART void same(uint8_t a, uint8_t b) { ct_equal(&a, &b, 1); }
APART void same_if(int wanted, uint8_t a, uint8_t b) { if (wanted) same(a, b); }
APART void judge(const uint8_t *k) { CT_RUN(look_up(k)); }
APART void mark(uint8_t *other) { ct_classify(other, 1); }
static void (*volatile judge_at)(const uint8_t *) = judge;
"""
CASES = {
    "leak_rare_run": "same(in, in); if (RARE) CT_RUN(r = look_up(key))",
    "leak_only_rare_run": "if (RARE) CT_RUN(r = look_up(key))",
    "leak_rare_run_by_pointer": "same(in, in); if (RARE) judge_at(key)",
    "leak_rare_read": "CT_RUN(if (RARE) r = look_up(key))",
    "leak_rare_second_secret": "OTHER; CT_RUN(r = add(key); if (RARE) look_up(other))",
    "leak_beside_a_lost_secret": "OTHER; CT_RUN(r = look_up(key))",
    "differs_rare_claim": "CT_RUN(r = add(key)); same_if(RARE, r, key[0])",
    "proved_rare_read": "CT_RUN(if (RARE) r = add(key))",
    "proved_claim_switched_off": "CT_RUN(r = add(key)); same_if(0, r, key[0])",
    "proved_through_classify": "r = table[*key] + *key; ct_classify(&r, 1); CT_RUN(add(&r))",
    "proved_through_declassify": "OTHER; r = *other; ct_declassify(&r, 1); CT_RUN(r += *key)",
    "proved_only_in_a_claim": "OTHER; CT_RUN(r = add(key)); same(add(other), other[0] + 1)",
    "proved_cancelled": "OTHER; same(add(other) - other[0] + key[0], add(key))",
    "proved_one_name_after_a_branch": "mark(&r); if (in & 1) add(key); mark(other);"
    "CT_RUN(r += *key; if (RARE) r += add(other))",
    "error_copied_first": "r = *other; ct_classify(other, 1); CT_RUN(r = look_up(&r) + *key)",
    "proved_one_name": "mark(other); mark(&r); CT_RUN(r += add(other) + *key)",
    "leak_one_name": "mark(&r); mark(other); CT_RUN(r += *key; if (RARE) look_up(other))",
    "error_one_name": "mark(&r); ct_require(1); mark(other); CT_RUN(r += *key)",
    "error_too_short": "OTHER; CT_RUN(r = look_up(other + 1) + add(key))",
    "error_overwritten": "OTHER; other[0] = 1; CT_RUN(r = look_up(other) + add(key))",
    "error_only_put_out": "ct_random(other, 1); CT_RUN(r = add(key)); ct_output(other, 1)",
    "error_in_no_claim": "OTHER; same(add(key), key[0] + 1)",
}


def harness(names):
    return (
        TABLE
        + COMMON
        + "".join(
            f"""CT_TARGET({name}) {{
            uint8_t key[1], other[2] = {{0}}, r = 0; uint64_t in;
            ct_secret(key, 1); ct_public(&in, 8); {CASES[name]}; ct_output(&r, 1); }}\n"""
            for name in names
        )
    )


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    return check(tmp_path_factory.mktemp("vacuity"), harness(CASES), engine="prove,equiv")


@pytest.mark.parametrize("name", CASES)
def test_each_target_gets_its_verdict(checked, name):
    result = checked.result(name)
    assert result["verdict"] == name.split("_")[0], result["reason"]
    if result["verdict"] == "error":
        assert "the secret `other` reaches neither" in result["reason"]


def test_an_engine_that_samples_does_not_pass_what_no_sample_reached(tmp_path):
    names = ["leak_rare_run", "leak_rare_read", "leak_rare_second_secret"]
    checked = check(tmp_path, harness(names), engine="taint")
    assert checked.verdicts() == dict.fromkeys(names, "unknown")
    assert all("no sample input" in checked.result(name)["reason"] for name in names)


@pytest.mark.parametrize(("name", "cc"), [("h.c", "gcc"), ("h.cpp", "clang")])
def test_a_secret_at_the_size_of_its_pointer_is_an_error(tmp_path, name, cc):
    marks = {
        "error_secret": "ct_secret(key, sizeof key)",
        "error_classify": "ct_classify(key, sizeof(key))",
        "proved_pointer": "ct_secret(key, sizeof *key)",
        "proved_array": "ct_secret(word, sizeof word)",
    }
    source = "#include <ctaudit.h>\n" + "".join(
        f"CT_TARGET({target}) {{ uint64_t word[1] = {{0}}, *const key = word; {mark}; "
        "CT_RUN(++*key); }\n"
        for target, mark in marks.items()
    )
    (tmp_path / name).write_text(source)
    checked = check_files(tmp_path, name, f"--cc={cc}", "--opt=O0", "--engine=prove")
    assert checked.verdicts() == {target: target.split("_")[0] for target in marks}
    assert "`key` is marked at the size of a pointer" in checked.output


def test_a_message_of_no_bytes_is_not_lost(tmp_path):
    source = "".join(
        f"""CT_TARGET_EACH({name}, n, 0, 2) {{
            uint8_t key, message[2];
            ct_secret(&key, 1), ct_secret(message, 2);
            CT_RUN(key++; for (size_t i = 0; i < n; i++) key ^= {operand}); }}\n"""
        for name, operand in (("reads", "message[i]"), ("ignores", "i"))
    )
    verdicts = check(tmp_path, source, engine="prove", opt="O0").verdicts()
    assert verdicts == {
        "reads/0": "proved",
        "reads/2": "proved",
        "ignores/0": "error",
        "ignores/2": "error",
    }
