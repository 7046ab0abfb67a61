"""How answers combine into verdicts and exit statuses."""

import pytest

from ctaudit import gate
from ctaudit.config import Control
from ctaudit.results import Check, Finding, Property, Result, Run

DECIDES = {
    "taint": Property.CONSTANT_TIME,
    "timing": Property.CONSTANT_TIME,
    "prove": Property.CONSTANT_TIME,
    "equiv": Property.EQUIVALENCE,
}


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
    checks = [Check(engine=engine, verdict=answer) for engine, answer in answers.items()]
    assert gate.combine(checks, DECIDES) == verdict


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


def test_an_unavailable_engine_matters_only_if_it_was_named():
    missing = [Check(engine="msan", verdict="skipped", reason="unavailable")]
    assert gate.exit_status(run_of("clean", checks=missing)) == 0
    assert gate.exit_status(run_of("clean", checks=missing, required=["msan"])) == 3


@pytest.mark.parametrize(("claim", "status"), [("proved", 0), ("differs", 1), ("unknown", 3)])
def test_a_control_excuses_only_its_own_property(claim, status):
    mismatches = [Finding(kind="mismatch")] * (claim == "differs")
    checks = [
        Check(engine="taint", verdict="leak", findings=[Finding(kind="address")], incomplete="x"),
        Check(engine="equiv", verdict=claim, findings=mismatches),
    ]
    run = run_of("leak", checks=checks)
    control = Control(target="t", kind="address", engines="taint")
    run.controls = gate.apply_controls(run.results[0], [control], DECIDES)
    assert gate.exit_status(run) == status
