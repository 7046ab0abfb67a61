"""`ctaudit report`, its reader, and what the terminal says."""

import html
import json
import os
import re
import shlex

import pytest
from report_support import TIMED, check, entry, finding, leak, result, run, run_saying
from support import TABLE, ctaudit, keyed
from support import check as check_source

from ctaudit.model.errors import UsageError
from ctaudit.model.results import Shard
from ctaudit.report import terminal
from ctaudit.report.saved import read_run

CLEAN = run(result("aes", check("taint", "clean")), commit="abc123")


def save(path, saved):
    path.write_text(saved.model_dump_json())
    return path


def printed(shown, verbose=False):
    return "\n".join(line.plain for line in terminal.render(shown, verbose))


def test_a_saved_run_gives_the_same_page_and_its_commands_work(tmp_path):
    source = TABLE + keyed("t", "CT_RUN(out[0] = table[key[0]])")
    checked = check_source(tmp_path, source, "--html", "first.html", engine="prove")
    (tmp_path / "result.json").rename(tmp_path / "results.json")
    done = ctaudit(tmp_path, "report", "results.json", "--html", "again.html")
    page = (tmp_path / "again.html").read_text()
    assert done.returncode == checked.status == 1
    assert page == (tmp_path / "first.html").read_text()
    (command,) = re.findall('<pre class="command">(.*?)</pre>', page)
    replayed = ctaudit(tmp_path, *shlex.split(html.unescape(command))[1:])
    assert replayed.returncode == 0
    assert "the two runs part here" in replayed.stdout


def test_changes_reach_the_terminal_the_page_and_the_json(tmp_path):
    save(tmp_path / "old.json", CLEAN)
    save(tmp_path / "new.json", run(result("aes", leak())))
    outputs = "--html", "page.html", "--json", "out.json"
    done = ctaudit(tmp_path, "report", "new.json", "--against", "old.json", *outputs)
    assert "changes since old.json (commit abc123)" in done.stdout
    assert "new finding: aes: address at aes.c:7 in sub_bytes (gcc -O2)" in done.stdout
    assert "verdict: aes: clean -> leak" in done.stdout
    assert "<td>address at aes.c:7 in sub_bytes</td>" in (tmp_path / "page.html").read_text()
    assert [c.what for c in read_run(tmp_path / "out.json").changes] == ["new finding", "verdict"]
    same = ctaudit(tmp_path, "report", "old.json", "--against", "old.json")
    assert same.returncode == 0
    assert "no change since old.json" in same.stdout


def test_a_page_never_replaces_its_results(tmp_path):
    path = save(tmp_path / "run.json", CLEAN)
    done = ctaudit(tmp_path, "report", "run.json", "--html", "./run.json")
    assert done.returncode == 2
    assert "would overwrite" in done.stderr
    assert read_run(path) == CLEAN


BAD_FIGURES = run(result("t", check("timing", "clean", measurements={"t_by_pairs": [[0, 1]]})))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not JSON"),
        ('{"schema": 1,\n"results": [', "not JSON.*line 2"),
        ("[" * 5000, "not JSON"),
        ("[1]", "not ctaudit results"),
        ('{"version": "2.1.0", "runs": []}', "not ctaudit results"),
        ('{"schema": 1, "version": "1"}', "not ctaudit results"),
        ('{"schema": true, "version": "1", "results": []}', "not ctaudit results"),
        ('{"schema": 2, "results": []}', "schema is 2.*upgrade ctaudit"),
        (CLEAN.model_dump_json().replace("clean", "fine"), "results.0.verdict"),
        (BAD_FIGURES.model_dump_json(), "results.0.checks.0.measurements.t_by_pairs"),
        (CLEAN.model_dump_json().replace("/project", r"\u0000"), "root"),
        (CLEAN.model_dump_json().replace('"cycles":null', f'"cycles":{10**400}'), "cycles"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(UsageError, match=f"run.json: .*{message}"):
        read_run(tmp_path / "run.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_later_fields_and_other_encodings_are_read(tmp_path, encoding):
    saved = run(result("größe", check("timing", "clean", measurements=TIMED)))
    document = saved.model_dump(mode="json") | {"added later": 1}
    text = json.dumps(document, indent=2, ensure_ascii=False)
    (tmp_path / "run.json").write_text(text, encoding=encoding, newline="\r\n")
    assert read_run(tmp_path / "run.json") == saved


def test_a_terminal_without_unicode_still_gets_the_verdict(tmp_path):
    save(tmp_path / "run.json", run(result("größe", leak())))
    done = ctaudit(tmp_path, "report", "run.json", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert "targets: gr??e" in done.stdout
    assert done.stdout.endswith("failed: 1 leak\n")


def test_accepted_findings_are_counted_and_their_reasons_are_for_verbose():
    public = entry("tag", status="public", reason="the caller learns it")
    shown = run(
        result("aes", leak(finding(accepted=entry()))),
        result("tag", leak(finding(30, accepted=public))),
        baseline=[entry(), public, entry("old", source="x = t[k];")],
    )
    quiet = printed(shown)
    assert "accepted: 2 findings (1 public by design, 1 known leak)" in quiet
    assert "stale baseline entry: old: address in sub_bytes at `x = t[k];`" in quiet
    assert quiet.count("stale") == 1
    assert "aes.c" not in quiet
    assert quiet.endswith("passed: 2 accepted")
    assert "aes.c:30: accepted: " in printed(shown, verbose=True)
    assert "reason: public by design: the caller learns it" in printed(shown, verbose=True)


def test_the_offset_of_a_stale_entry_counts_from_its_function():
    baseline = [entry(offset=16), entry(function=None, object="libx.so", offset=32)]
    text = printed(CLEAN.model_copy(update={"baseline": baseline}))
    assert "at `sub_bytes+0x10`" in text and "at `libx.so+0x20`" in text


def test_a_search_that_stopped_early_is_told_once():
    accepted = printed(run(result("aes", leak(finding(accepted=entry()), incomplete="no budget"))))
    assert "more may lie behind the accepted findings: no budget" in accepted
    assert accepted.count("no budget") == 1
    assert accepted.splitlines()[-1].startswith("undecided")
    failing = printed(run(result("aes", leak(incomplete="no budget"))))
    assert "more may lie behind its findings: no budget" in failing


def test_the_cache_and_the_shard_are_told():
    checks = check("taint", "clean", cached=True), check("timing", "clean"), check("saw", "skipped")
    text = printed(run(result("aes", *checks), shard=Shard(number=2, count=3, plan="p")))
    assert "cached: 1 of 2 checks" in text
    assert text.endswith("passed, for shard 2 of 3 only: 1 clean")
    assert printed(CLEAN) == "passed: 1 clean"


def test_equivalence_comes_with_whether_saw_ran():
    equiv, absent = check("equiv", "proved"), check("saw", "skipped", reason="unavailable")
    saw = check("saw", "proved", measurements={"tactic": "rme"})
    assert "SAW has not run;" in printed(run(result("a", equiv, absent)))
    assert "SAW has not run;" in printed(run(result("a", check("saw", "differs"))))
    assert "SAW has not run on 1 of the 2" in printed(run(result("a", equiv), result("b", saw)))
    assert "SAW" not in printed(run(result("a", equiv, saw)))


def test_no_field_steers_the_terminal():
    text = printed(run_saying("[red]\x1b[2J\r\u202e"), verbose=True)
    assert "[red]" in text
    assert not re.search("[\x1b\r\u202e]", text)
