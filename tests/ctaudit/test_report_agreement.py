"""No format claims more than the gate does, or than another format."""

import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from report_support import (
    ENDINGS,
    PROVED,
    check,
    control,
    entry,
    finding,
    leak,
    result,
    run,
)

from ctaudit.model import gate, overruling
from ctaudit.report import junit, markdown, matrix, sarif, terminal
from ctaudit.report.formats import FORMATS


def answers(engine):
    found = finding(), finding(9, accepted=entry())
    return st.sampled_from(
        [
            *(check(engine, verdict) for verdict in ("proved", "clean", "unknown", "error")),
            *(check(engine, "skipped", reason=why) for why in ("unavailable", "inapplicable")),
            *(leak(one, engine=engine, incomplete=cut) for one in found for cut in (None, "cut")),
        ]
    )


@st.composite
def runs(draw):
    engines = draw(st.lists(st.sampled_from(["taint", "prove", "equiv"]), unique=True))
    checks = [draw(answers(engine)).model_copy(deep=True) for engine in engines]
    overruling.settle(checks, {})
    return run(
        result("aes", *checks, control=draw(st.booleans())),
        result("other", PROVED),
        required_engines=draw(st.sampled_from([[], engines])),
        controls=[control(draw(st.sampled_from([True, True, True, False])))],
    )


@given(runs())
@settings(max_examples=400, derandomize=True, deadline=None)
def test_a_report_shows_a_fault_exactly_when_the_gate_has_one(shown):
    alerts = json.loads(sarif.render(shown))["runs"][0]["results"]
    tests = ElementTree.fromstring(junit.render(shown).encode())
    sections = "### Findings", "### Errors and doubts", "### Controls not seen"
    job_summary = markdown.render(shown)
    letters = {cell.state.letter for table in matrix.tables(shown) for cell in table.cells()}
    has_fault = {
        "sarif": any("suppressions" not in alert for alert in alerts),
        "junit": (tests.get("failures"), tests.get("errors")) != ("0", "0"),
        "markdown": any(section in job_summary for section in sections),
        "html": bool(letters & set("LDMEU")) or not shown.controls[0].seen,
    }
    assert has_fault == dict.fromkeys(has_fault, gate.exit_status(shown) != gate.Status.PASSED)


@pytest.mark.parametrize(
    ("shown", "limit"),
    [
        (ENDINGS["only equivalence"][1], "SAW has not run"),
        (ENDINGS["shard"][1], "shard 1 of 4"),
        (run(result("aes", leak(incomplete="no budget"))), "behind its findings: no budget"),
    ],
)
def test_every_format_tells_the_limits_of_a_run(shown, limit):
    texts = {name: each.render(shown) for name, each in FORMATS.items() if name != "json"}
    texts["terminal"] = "\n".join(line.plain for line in terminal.render(shown, verbose=False))
    assert [name for name, text in texts.items() if limit not in text] == []
