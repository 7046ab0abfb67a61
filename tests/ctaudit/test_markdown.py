import pytest
from format_support import ENDINGS, HOSTILE, MARKUP, Rendered, leak, run_of, run_saying
from hypothesis import example, given
from hypothesis import strategies as st

from ctaudit.report import markdown


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_says_passed_or_else_why_not(ending):
    status, run = ENDINGS[ending]
    text = markdown.render(run)
    assert text.startswith("## ctaudit: passed") == (status == 0)
    causes = ("### Findings", "### Not checked", "### Controls not seen", "No target was checked")
    assert any(cause in text for cause in causes) == (status != 0 or not run.results)


def test_a_finding_has_its_place_and_source():
    shown = Rendered(markdown.render(run_of(leak()))).text
    assert "address at aes.c:7" in shown and "s[i] = sbox[s[i]];" in shown


def test_an_accepted_finding_has_its_reason():
    assert "accepted as public: It is the tag." in markdown.render(ENDINGS["accepted"][1])


@given(st.text("`\\|<>[]*_~#-\n\r a", min_size=1).filter(lambda text: text.strip(" ")))
@example(HOSTILE)
def test_no_text_changes_the_structure(text):
    tags = Rendered(markdown.render(run_saying(text))).tags
    assert tags == Rendered(markdown.render(run_saying("plain"))).tags


def test_markup_is_shown_as_it_is():
    shown = Rendered(markdown.render(run_saying(MARKUP))).text
    assert shown.count(MARKUP) == Rendered(markdown.render(run_saying("%%"))).text.count("%%") > 9


def test_a_large_run_fits_a_job_summary():
    many = markdown.render(run_of(*(leak(line=line) for line in range(1, 3001))))
    assert len(many) < 20_000 and "And 2980 more" in many
    long = markdown.render(run_of(leak(file="x" * 2**20)))
    assert len(long) < 200 and long.startswith("## ctaudit: failed")
