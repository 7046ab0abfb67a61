import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from report_support import ENDINGS, HOSTILE, MARKUP, Rendered, leaky, run, run_saying

from ctaudit.report import markdown


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_says_passed_or_else_why_not(ending):
    status, shown = ENDINGS[ending]
    text = markdown.render(shown)
    assert text.startswith("## ctaudit: passed") == (status == 0)
    causes = (
        "### Findings",
        "### Errors and doubts",
        "### Controls not seen",
        "No target was checked",
    )
    assert any(cause in text for cause in causes) == (status != 0 or not shown.results)


def test_a_finding_has_its_place_and_source():
    shown = Rendered(markdown.render(run(leaky()))).text
    assert "address at aes.c:7" in shown and "s[i] = table[s[i]];" in shown


def test_an_accepted_finding_has_its_reason():
    assert "reason: known leak: legacy" in markdown.render(ENDINGS["accepted"][1])


@pytest.mark.parametrize(
    ("ending", "counted"),
    [
        ("accepted", "1 accepted"),
        ("control", "1 intended leak"),
        ("unseen control", "1 control not seen"),
        ("required", "1 unknown"),
    ],
)
def test_the_table_counts_results_as_the_gate_weighs_them(ending, counted):
    assert f"| 1 | 1 | {counted} |" in markdown.render(ENDINGS[ending][1])


@given(st.text("`\\|<>[]*_~#-\n\r a", min_size=1).filter(lambda text: text.strip(" ")))
@example(HOSTILE)
def test_no_text_changes_the_structure(text):
    tags = Rendered(markdown.render(run_saying(text))).tags
    assert tags == Rendered(markdown.render(run_saying("plain"))).tags


def test_markup_is_shown_as_it_is():
    shown = Rendered(markdown.render(run_saying(MARKUP))).text
    assert shown.count(MARKUP) == Rendered(markdown.render(run_saying("%%"))).text.count("%%") > 9


def test_a_large_run_fits_a_job_summary():
    many = markdown.render(run(*(leaky(line=line) for line in range(1, 3001))))
    assert len(many) < 20_000 and "And 2980 more" in many
    long = markdown.render(run(leaky(file="x" * 2**20)))
    assert len(long) < 200 and long.startswith("## ctaudit: failed")
