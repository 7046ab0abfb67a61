from xml.etree import ElementTree

import pytest
import xmlschema
from format_support import ENDINGS, HOSTILE, MARKUP, VENV, leak, result, run_of, run_saying

from ctaudit import gate
from ctaudit.report import junit
from ctaudit.results import Check


@pytest.fixture(scope="module")
def read():
    schema = xmlschema.XMLSchema(VENV / "share/junit-10.xsd")

    def validated(run):
        top = ElementTree.fromstring(junit.render(run).encode())
        schema.validate(top)
        return top

    return validated


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_agrees_with_the_exit_status(read, ending):
    status, run = ENDINGS[ending]
    assert gate.exit_status(run) == status
    top = read(run)
    faults = [(fault.tag, fault.get("type")) for fault in top.findall(".//*[@message]")]
    assert len(faults) == int(top.get("failures")) + int(top.get("errors")) == bool(status)
    for tag, kind in faults:
        assert (1 if tag == "failure" else {"error": 2, "undecided": 3}[kind]) == status


def test_each_target_and_build_is_a_test(read):
    checks = [
        Check(engine="prove", verdict="proved", seconds=1.5),
        Check(engine="taint", verdict="clean", seconds=9, cached=True),
    ]
    top = read(run_of(leak(), result(opt="Os", checks=checks), result(compiler=None, opt=None)))
    names = [case.get("name") for case in top.iter("testcase")]
    assert names == ["encrypt (gcc -O2)", "encrypt (gcc -Os)", "encrypt (prebuilt)"]
    assert (top.get("tests"), top.get("time")) == ("3", "1.500")
    (failure,) = top.iter("failure")
    assert failure.get("message").startswith("aes.c:7: a memory address depends on a secret")
    assert "s[i] = sbox[s[i]];" in failure.text


def test_text_stays_text(read):
    top = read(run_saying(HOSTILE))
    assert [e.tag for e in top.iter()] == [e.tag for e in read(run_saying("plain")).iter()]
    assert all(MARKUP in case.get("name") for case in top.iter("testcase"))
    assert all(MARKUP in failure.text for failure in top.iter("failure"))
