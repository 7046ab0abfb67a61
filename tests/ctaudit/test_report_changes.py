"""What counts as a change between two runs."""

from report_support import check, entry, finding, leak, result, run

from ctaudit.report.changes import compare, grouped


def changes(earlier, later):
    return [(c.what, c.before, c.after) for c in compare(run(later), run(earlier))]


def test_moved_lines_are_no_change():
    moved = finding(40, file="src/aes.c", offset=0x2000, source="  s[i] =  table[ s[i] ];")
    later = result("aes", leak(moved), file="tests/harness.c", line=9, cycles=5)
    assert changes(result("aes", leak()), later) == []


def test_a_finding_without_source_is_known_by_its_function():
    def stripped(offset, function):
        found = finding(None, file=None, source=None, offset=offset, function=function)
        return result("aes", leak(found), compiler=None, opt=None)

    assert changes(stripped(16, "f"), stripped(32, "f")) == []
    assert changes(stripped(16, "f"), stripped(16, "g")) == [
        ("new finding", None, "address at aes+0x10 in g"),
        ("finding gone", "address at aes+0x10 in f", None),
    ]


def test_the_same_text_on_one_more_line_is_new():
    once, twice = result("aes", leak(finding(7))), result("aes", leak(finding(5), finding(7)))
    assert changes(once, twice) == [("new finding", None, "address at aes.c:5 in sub_bytes")]
    assert changes(twice, once) == [("finding gone", "address at aes.c:5 in sub_bytes", None)]


def test_a_fixed_leak_is_gone():
    assert changes(result("aes", leak()), result("aes", check("taint", "clean"))) == [
        ("finding gone", "address at aes.c:7 in sub_bytes", None),
        ("verdict", "leak", "clean"),
    ]


def test_a_finding_that_was_not_looked_for_is_not_gone():
    earlier = result("aes", leak())
    assert changes(earlier, result("aes", check("taint", "error"))) == [
        ("verdict", "leak", "error")
    ]
    assert changes(earlier, result("aes", check("timing", "clean"))) == [
        ("verdict", "leak", "clean"),
        ("verdict", "taint: leak", "taint: not run"),
        ("verdict", "timing: not run", "timing: clean"),
    ]
    cut_short = result("aes", leak(finding(3, source="other"), incomplete="a spent budget"))
    assert [what for what, _, _ in changes(earlier, cut_short)] == ["new finding"]


def test_acceptance_and_one_engines_verdict_are_changes():
    accepted = result("aes", leak(finding(accepted=entry())))
    assert changes(result("aes", leak()), accepted) == [("verdict", "leak", "leak (accepted)")]
    earlier = result("aes", leak(), check("timing", "unknown"))
    later = result("aes", leak(), check("timing", "clean"))
    assert changes(earlier, later) == [("verdict", "timing: unknown", "timing: clean")]


def test_a_change_lists_its_builds_and_its_targets():
    proved = check("prove", "proved")
    later = run(*(result(name, proved, opt=opt) for name in "ab" for opt in ("O2", "Os")))
    groups = grouped(compare(later, run(result("c", proved))))
    assert [(g.change.what, g.targets, g.change.builds) for g in groups] == [
        ("target added", ["a", "b"], ["gcc -O2", "gcc -Os"]),
        ("target removed", ["c"], ["gcc -O2"]),
    ]


def test_targets_of_one_name_do_not_hide_each_other():
    claim = result("mul", check("equiv", "proved"), suite="proofs")
    earlier = run(result("mul", check("taint", "clean"), suite="leakage"), claim)
    later = run(result("mul", leak(), suite="leakage"), claim)
    assert {(c.what, c.target) for c in compare(later, earlier)} == {
        ("new finding", "mul (leakage, harness.c)"),
        ("verdict", "mul (leakage, harness.c)"),
    }
