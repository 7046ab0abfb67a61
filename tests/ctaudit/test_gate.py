"""How answers combine into verdicts and exit statuses."""

import pytest
import report_support
from support import check, keyed

from ctaudit.audit.controls import apply_controls
from ctaudit.config.suites import Control
from ctaudit.model import gate
from ctaudit.model.results import Finding, Result, Run
from ctaudit.report import summary


@pytest.mark.parametrize(
    ("answers", "verdict"),
    [
        ({"taint": "clean", "timing": "leak"}, "leak"),
        ({"taint": "clean", "timing": "unknown"}, "unknown"),
        ({"taint": "clean", "prove": "proved"}, "proved"),
        ({"taint": "clean", "equiv": "proved"}, "clean"),
        ({"prove": "proved", "equiv": "skipped"}, "proved"),
        ({"prove": "proved", "equiv": "differs"}, "differs"),
        ({"taint": "skipped"}, "skipped"),
    ],
)
def test_each_property_takes_its_first_verdict_and_a_result_its_worst(answers, verdict):
    checks = [report_support.check(engine, answer) for engine, answer in answers.items()]
    assert gate.combine(checks) == verdict


def run_of(*verdicts, checks=(), required=()):
    results = [
        Result(target="t", file="f.c", compiler="gcc", opt="O2", verdict=verdict, checks=checks)
        for verdict in verdicts
    ]
    return Run(version="", results=results, required_engines=required)


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [
        (["clean", "proved"], 0),
        (["unknown", "error", "leak"], 1),
        (["differs"], 1),
        (["unknown", "error"], 2),
        ([], 2),
        (["clean", "unknown"], 3),
        (["clean", "skipped"], 3),
    ],
)
def test_the_first_exit_status_that_applies_wins(verdicts, status):
    assert gate.exit_status(run_of(*verdicts)) == status


@pytest.mark.parametrize(
    ("answers", "has_run", "has_claims", "status"),
    [
        ({"msan": "skipped", "equiv": "proved"}, True, True, 3),
        ({"prove": "proved", "saw": "skipped"}, True, True, 3),
        ({"prove": "proved", "power": "skipped"}, True, False, 3),
        ({"msan": "skipped", "prove": "proved", "equiv": "proved"}, True, True, 0),
        ({"prove": "skipped", "equiv": "proved"}, False, True, 0),
        ({"prove": "proved", "equiv": "skipped"}, True, False, 0),
        ({"equiv": "proved"}, True, True, 0),
        ({"prove": "proved"}, True, True, 0),
    ],
)
def test_each_property_that_was_asked_about_must_be_judged(answers, has_run, has_claims, status):
    checks = [report_support.check(engine, answer) for engine, answer in answers.items()]
    gate.note_unjudged(checks, has_run, has_claims)
    verdict = gate.combine(checks)
    assert verdict == ("skipped" if status else "proved")
    assert gate.exit_status(run_of(verdict, checks=checks)) == status


def test_a_proved_claim_does_not_pass_code_that_no_engine_could_see(tmp_path):
    body = '*out = *in; CT_RUN(__asm__("rolb $1, %0" : "+q"(key[0]))); ct_equal(in, out, 1)'
    run = check(tmp_path, keyed("f", body), engine="msan,equiv", cc="clang-19")
    assert (run.status, run.engine_check("f", "equiv")["verdict"]) == (3, "proved")
    assert "nothing judged constant time" in run.output


@pytest.mark.parametrize("scope", [{"engines": "timing"}, {"engines": "taint", "builds": "O0"}])
@pytest.mark.parametrize(
    ("kinds", "status"),
    [(["address"], 0), (["timing"], 0), (["branch"], 1), (["address", "division"], 1)],
)
def test_a_control_excuses_only_its_kind_though_its_engines_do_not_run(scope, kinds, status):
    found = [Finding(kind=kind) for kind in kinds]
    run = run_of("leak", checks=[report_support.check("taint", "leak", findings=found)])
    control = Control(target="t", kind="address", **scope)
    run.controls = apply_controls(run.results[0], [control])
    assert gate.exit_status(run) == status
    failing = [merged.finding.kind for merged in summary.merge_findings(run) if merged.fails()]
    assert failing == kinds[-1:] * status


@pytest.mark.parametrize(
    ("kinds", "status"), [(["address"], 0), (["address", "branch"], 0), (["branch"], 1)]
)
def test_a_further_kind_of_a_control_is_excused_but_does_not_replace_the_first(kinds, status):
    found = [Finding(kind=kind) for kind in kinds]
    run = run_of("leak", checks=[report_support.check("taint", "leak", findings=found)])
    control = Control(target="t", kind="address", also="branch", engines="taint")
    run.controls = apply_controls(run.results[0], [control])
    assert gate.exit_status(run) == status


def test_an_unavailable_engine_matters_only_if_it_was_named():
    missing = [report_support.check("msan", "skipped", reason="unavailable")]
    assert gate.exit_status(run_of("clean", checks=missing)) == 0
    assert gate.exit_status(run_of("clean", checks=missing, required=["msan"])) == 3


@pytest.mark.parametrize(("claim", "status"), [("proved", 0), ("differs", 1), ("unknown", 3)])
def test_a_control_excuses_only_its_own_property(claim, status):
    mismatches = [Finding(kind="mismatch")] * (claim == "differs")
    checks = [
        report_support.check("taint", "leak", findings=[Finding(kind="address")], incomplete="x"),
        report_support.check("equiv", claim, findings=mismatches),
    ]
    run = run_of("leak", checks=checks)
    control = Control(target="t", kind="address", engines="taint")
    run.controls = apply_controls(run.results[0], [control])
    assert gate.exit_status(run) == status
