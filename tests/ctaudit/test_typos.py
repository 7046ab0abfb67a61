"""A slip of the hand or an empty value is an error, never a run that checks less or passes."""

import pytest
from report_support import CLEAN, ENDINGS, result, run

from ctaudit.audit import shards
from ctaudit.audit.plan import plan
from ctaudit.audit.project import load_suites
from ctaudit.audit.selection import check_controls, check_patterns
from ctaudit.config.suites import Options, Selection
from ctaudit.model import gate
from ctaudit.model.errors import UsageError
from ctaudit.model.results import Shard
from ctaudit.report.saved import read_run

TARGETS = {"a": {"aes", "both"}, "b": {"sha", "both"}}


@pytest.fixture
def select(tmp_path):
    """Plans the suites `a` and `b`, each with these lines added, as far as their targets."""

    def planned(a="", b="", suites=None, tier=None, **command_line):
        (tmp_path / "h.c").touch()
        path = tmp_path / "ctaudit.toml"
        path.write_text(f'[suite.a]\nfiles = "h.c"\n{a}\n[suite.b]\nfiles = "h.c"\n{b}\n')
        chosen, selection = load_suites(path, suites, tier), Selection(**command_line)
        plans = plan({name: suite.narrowed(selection) for name, suite in chosen.items()}, tmp_path)
        names = {each: TARGETS[each.name] for each in plans}
        check_patterns(names)
        check_controls(names)
        return {each.name: each for each in plans}

    return planned


@pytest.mark.parametrize("slip", ["ful", "fulll", "flul", "fill", "Full"])
def test_a_tier_that_is_misspelt_in_one_suite(select, slip):
    texts = "tier.full.opt = 'O3'", f"enabled = false\ntier.{slip}.enabled = true"
    with pytest.raises(UsageError, match=f"suite 'b' has the tier '{slip}'; did you mean 'full'"):
        select(*texts, tier="full")
    assert list(select(texts[0], f"{texts[1]}\ntier.full = {{}}", tier="full")) == ["a"]


@pytest.mark.parametrize(("one", "other"), [("O2", "Os"), ("ci1", "ci2"), ("part-a", "part-b")])
def test_tiers_that_are_alike_on_purpose(select, one, other):
    assert list(select(f"tier.{one} = {{}}", f"tier.{other}.enabled = false", tier=one)) == [*"ab"]


def test_a_configured_pattern_must_match_in_its_own_suite(select):
    with pytest.raises(UsageError, match="suite 'b': unknown target 'aes'"):
        select("targets = 'aes'", "targets = 'aes, both'")
    assert list(select(targets=["aes"])) == ["a", "b"]


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"suites": ["a", "b*"], "b": "enabled = false"}, r"no suite that matches 'b\*'"),
        ({"targets": ["aes", "shaa"]}, "unknown target 'shaa'; did you mean 'sha'"),
        ({"targets": ["AES"]}, "did you mean 'aes'"),
        ({"b": "engines = 'taint, porve'"}, "suite 'b': unknown engine 'porve'; did you mean"),
        ({"cc": ["gcc", "calng"]}, "'calng' was not found on PATH; did you mean 'clang'"),
        ({"a": "flags = ['\u2013DA']"}, "typographic dash"),
        ({"a": "flags = '-Isrc\u00a0-mavx2'"}, "no-break space"),
    ],
)
def test_a_wrong_choice(select, choices, message):
    with pytest.raises(UsageError, match=message):
        select(**choices)


def test_an_empty_choice_from_a_script_s_unset_variable_narrows_nothing(select):
    plans = select("tier.quick.enabled = false", "compile_commands = ''", suites=[], tier="")
    assert list(plans) == ["a", "b"]


def test_a_compiler_may_be_in_capitals(select):
    assert {build.compiler.name for build in select(cc=["GCC"])["a"].builds} == {"gcc"}


@pytest.mark.parametrize("name", ["timeout", "budget", "memory"])
def test_a_bound_that_no_number_exceeds(name):
    with pytest.raises(UsageError, match=f"--{name}"):
        Options(**{name: float("nan")})


def control(builds, cc="gcc"):
    entry = f"target = 'aes', kind = 'address', engines = 'taint', builds = '{builds}'"
    return f"cc = '{cc}'\nflag_sets.simd = []\ncontrol = [{{ {entry} }}]"


@pytest.mark.parametrize(
    ("builds", "message"),
    [
        ("gccc", "did you mean 'gcc'"),
        ("clang19 O2", "did you mean 'clang'"),
        ("o2", "did you mean 'O2'"),
        ("O2 Os", "put commas between builds"),
        ("gcc clang", "put commas between builds"),
    ],
)
def test_a_control_for_a_build_that_cannot_exist(select, builds, message):
    with pytest.raises(UsageError, match=message):
        select(control(builds))


@pytest.mark.parametrize("builds", ["O0", "clang* -O3 simd", "clang-1?, gcc", "/opt/bin/gcc-13"])
def test_a_control_for_a_build_that_this_run_leaves_out(select, builds):
    assert select(control(builds))["a"].suite.control


def test_a_control_for_a_compiler_without_its_version(select, tmp_path, monkeypatch):
    (tmp_path / "gcc-99").write_text('#!/bin/sh\nexec gcc "$@"\n')
    (tmp_path / "gcc-99").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    with pytest.raises(UsageError, match=r"does not match gcc-99; did you mean 'gcc\*'"):
        select(control("gcc", cc="gcc-99"))
    assert select(control("gcc"), cc=["gcc-99"])


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_saved_run_keeps_its_status(tmp_path, ending):
    status, saved = ENDINGS[ending]
    (tmp_path / "run.json").write_text(saved.model_dump_json())
    assert gate.exit_status(read_run(tmp_path / "run.json")) == status


@pytest.mark.parametrize(
    ("ending", "old", "new", "message"),
    [
        ("unseen control", '"controls"', '"control"', "did you mean 'controls'"),
        ("unseen control", '"controls"', '"x"', "`controls` is missing"),
        ("required", '"required_engines"', '"required-engines"', "did you mean"),
        ("required", '"reason":"unav', '"Reason":"unav', "results.0.checks.1: unknown key"),
        ("error beside a proof", '"checks"', '"cheks"', "did you mean 'checks'"),
        ("required", '"checks"', '"x"', "do not bear out the verdict 'proved'"),
        ("leak", '"leak","reason":null,"control"', '"clean","control"', "do not bear out"),
        ("partly accepted", '"accepted":false', '"accepted":true', "its findings are not"),
        ("empty shard", '"number":2', '"number":3', "no shard 3 of 2"),
        ("empty shard", '"count":2', f'"count":{10**12}', "shard.count"),
    ],
)
def test_damaged_results_do_not_pass(tmp_path, ending, old, new, message):
    (tmp_path / "run.json").write_text(ENDINGS[ending][1].model_dump_json().replace(old, new))
    with pytest.raises(UsageError, match=message):
        read_run(tmp_path / "run.json")


def dealt(sizes, count):
    parts = (Shard(number=number, count=count, plan="p") for number in range(1, count + 1))
    return {
        f"{part.number}.json": run(*[result("aes", CLEAN)] * size, shard=part)
        for part, size in zip(parts, sizes, strict=False)
    }


@pytest.mark.parametrize(("sizes", "short"), [((2, 0), 2), ((0, 1), 1), ((2, 1, 2), 2)])
def test_a_shard_that_lost_results_does_not_merge(sizes, short):
    with pytest.raises(UsageError, match=f"{short}.json holds fewer results"):
        shards.merge(dealt(sizes, len(sizes)))


def test_only_the_first_missing_shards_are_listed():
    with pytest.raises(UsageError, match=r"2/1000, .* 11/1000 and 989 more$"):
        shards.merge(dealt([1], 1000))
