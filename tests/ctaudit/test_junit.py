from xml.etree import ElementTree

import pytest
import xmlschema
from report_support import (
    ENDINGS,
    HOSTILE,
    MARKUP,
    PROVED,
    VENV,
    check,
    leaky,
    result,
    run,
    run_saying,
)

from ctaudit.model import gate
from ctaudit.report import junit


@pytest.fixture(scope="module")
def read():
    schema = xmlschema.XMLSchema(VENV / "share/junit-10.xsd")

    def validated(shown):
        top = ElementTree.fromstring(junit.render(shown).encode())
        schema.validate(top)
        return top

    return validated


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_agrees_with_the_exit_status(read, ending):
    status, shown = ENDINGS[ending]
    assert gate.exit_status(shown) == status
    top = read(shown)
    faults = [(fault.tag, fault.get("type")) for fault in top.findall(".//*[@message]")]
    assert len(faults) == int(top.get("failures")) + int(top.get("errors")) == bool(status)
    for tag, kind in faults:
        assert (1 if tag == "failure" else {"error": 2, "undecided": 3}[kind]) == status


def test_each_target_and_build_is_a_test(read):
    checks = check("prove", "proved", seconds=1.5), check("taint", "clean", seconds=9, cached=True)
    prebuilt = result("aes", PROVED, compiler=None, opt=None)
    top = read(run(leaky(), result("aes", *checks, opt="Os"), prebuilt))
    names = [case.get("name") for case in top.iter("testcase")]
    assert names == ["aes (gcc -O2)", "aes (gcc -Os)", "aes (prebuilt)"]
    assert (top.get("tests"), top.get("time")) == ("3", "1.500")
    (failure,) = top.iter("failure")
    assert failure.get("message").startswith("aes.c:7: a memory address depends on secret `key`")
    assert "s[i] = table[s[i]];" in failure.text


def test_text_stays_text(read):
    top = read(run_saying(HOSTILE))
    assert [e.tag for e in top.iter()] == [e.tag for e in read(run_saying("plain")).iter()]
    assert all(MARKUP in case.get("name") for case in top.iter("testcase"))
    assert all(MARKUP in failure.text for failure in top.iter("failure"))
