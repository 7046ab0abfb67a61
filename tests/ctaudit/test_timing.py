"""The timing engine on the real CPU: only leaks too gross to miss, and rules free of chance."""

import pytest
from support import PRELUDE, ROOT, TABLE, check, check_files, keyed

SPIN = """
static void spin(unsigned count) {
    for (volatile unsigned i = 0; i < 20 * count; i++) continue;
}
"""
LEAKS = {
    "by_value": "CT_RUN(spin(key[0]))",
    "masked_by_public": "CT_RUN(spin(key[0] ^ in[0]))",
    "second_region": "CT_RUN(out[0] = key[0]); CT_RUN(spin(key[1])); CT_RUN(out[1] = key[1])",
    "all_ones_only": "CT_RUN(spin(200 * ((key[0] & key[1] & key[2] & key[3]) == 255)))",
    "by_class": "in[0] = ct_class(); CT_RUN(spin(200 * in[0]); out[0] = key[0])",
    "derived": """uint8_t bit = key[0] & 1; memset(key, 0, 16); ct_classify(&bit, 1);
        CT_RUN(spin(200 * bit))""",
}
CONSTANT = "uint8_t own = 7; ct_classify(&own, 1); "
ALIKE = {
    "overwritten": "memset(key, 7, 16); ct_random(in, 16); CT_RUN(out[0] = key[0] ^ in[0])",
    "one_of_two": CONSTANT + "CT_RUN(out[0] = own ^ key[0])",
    "class_ignored": "(void)ct_class(); CT_RUN(out[0] = key[0])",
}
UNKEYED = f"""
CT_TARGET(only_classified) {{ {CONSTANT} CT_RUN(spin(own)); }}
CT_TARGET(only_random) {{ uint8_t mask; ct_random(&mask, 1); CT_RUN(spin(mask)); }}
"""
SOURCE = TABLE + SPIN + UNKEYED + "".join(keyed(*item) for item in (LEAKS | ALIKE).items())


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    return check(tmp_path_factory.mktemp("timing"), SOURCE, engine="timing")


@pytest.mark.parametrize("target", LEAKS)
def test_gross_leaks_are_found(checked, target):
    assert checked.result(target)["verdict"] == "leak"


def test_a_finding_names_the_target_the_secret_and_the_figures(checked):
    (finding,) = checked.findings("by_value")
    line = (PRELUDE + SOURCE).splitlines().index("CT_TARGET(by_value) {") + 1
    assert (finding["kind"], finding["file"], finding["line"]) == ("timing", "harness.c", line)
    assert (finding["offset"], finding["secrets"]) == (None, ["key"])
    assert all(part in finding["detail"] for part in ("ticks less", "z = ", "Welch t = "))
    assert checked.engine_check("by_value")["cpu_features"]
    assert [control["seen"] for control in checked.document["controls"]] == [True]


@pytest.mark.parametrize(
    ("target", "advice"),
    [
        ("only_classified", "same bytes in `&own`"),
        ("only_random", "same bytes in every secret"),
        ("overwritten", "same bytes in `key`"),
        ("one_of_two", "same bytes in `&own`"),
        ("class_ignored", "both values of ct_class()"),
    ],
)
def test_classes_that_hold_the_same_secrets_give_unknown(checked, target, advice):
    answer = checked.engine_check(target)
    assert answer["verdict"] == "unknown"
    assert advice in answer["reason"]


def test_a_target_too_slow_to_sample_gives_unknown(tmp_path):
    source = "#include <unistd.h>\n" + keyed("slow", "usleep(40000); CT_RUN(out[0] = key[0])")
    answer = check(tmp_path, source, "--timeout", 4, engine="timing").engine_check("slow")
    assert answer["verdict"] == "unknown"
    assert "too few pairs" in answer["reason"]


def test_a_crash_under_measurement_gives_unknown(tmp_path):
    body = "static int runs; CT_RUN(out[0] = key[0]); if (++runs == 1000) abort()"
    answer = check(tmp_path, keyed("wears_out", body), engine="timing").engine_check("wears_out")
    assert answer["verdict"] == "unknown"
    assert "SIGABRT" in answer["reason"]


def test_every_calibration_kernel_builds_and_taint_agrees_with_its_name(tmp_path):
    files = sorted(path.name for path in (ROOT / "dudect").glob("*.c") if path.stem != "set_up")
    options = "--engine", "taint", "--cc", "gcc", "--opt", "O2"
    verdicts = check_files(ROOT / "dudect", *files, *options, json_in=tmp_path).verdicts()
    assert len(verdicts) == 12
    del verdicts["division_var"]  # Memcheck does not watch divisions.
    assert verdicts == {name: "leak" if name.endswith("_var") else "clean" for name in verdicts}
