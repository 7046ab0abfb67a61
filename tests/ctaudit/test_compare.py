import csv
import io
from xml.etree import ElementTree

import pytest
from report_support import (
    CLEAN,
    HOSTILE,
    MARKUP,
    PROVED,
    Rendered,
    check,
    control,
    entry,
    finding,
    leak,
    result,
    run,
)
from support import ROOT, ctaudit, keyed, target_names
from support import check as check_source

from ctaudit.model.errors import UsageError
from ctaudit.report.compare import groups, plot, tables
from ctaudit.report.compare.model import Comparer, Estimate


def timed(target, cycles, *checks, **fields):
    interval = (cycles - cycles // 10, cycles + cycles // 10)
    return result(target, *checks or [PROVED], cycles=cycles, cycles_interval=interval, **fields)


def table(target="table", cycles=100, **fields):
    return timed(target, cycles, leak(finding(cache_lines=4), engine="prove"), **fields)


def claim(target, verdict="proved", **fields):
    checks = check("equiv", verdict), check("prove", "skipped", reason="inapplicable")
    return result(target, *checks, **{"file": "claims.c"} | fields)


def compared(*results, builds=(), pool_suites=False, controls=(), **keys):
    wanted = groups.Groups(group=[{"name": "op", "targets": "*"} | keys], pool_suites=pool_suites)
    return list(Comparer(run(*results, controls=controls), wanted).compare(builds))


def variants(*results, **keys):
    (comparison,) = compared(*results, **keys)
    return {variant.name: variant for variant in comparison.variants}


def priced(*results, **keys):
    (comparison,) = compared(*results, **keys)
    price = comparison.price()
    return price and (price.safe.name, price.leaky.name, price.ratio.value)


def test_the_price_sets_the_fastest_of_each_side_against_each_other():
    results = timed("masked", 900), table("slow", 200), timed("simd", 300), table()
    assert list(variants(*results)) == ["table", "slow", "simd", "masked"]
    assert priced(*results) == ("simd", "table", 3)
    assert compared(*results)[0].price().ratio.interval == (270 / 110, 330 / 90)


@pytest.mark.parametrize(
    "fast",
    [
        [timed("fast", 10, check("prove", "unknown"))],
        [timed("fast", 10, check("prove", "skipped"))],
        [timed("fast", 10), timed("fast", 10, check("prove", "error"), opt="O0")],
        [timed("fast", 10), timed("fast", 10, check("prove", "skipped"), opt="O0")],
        [
            timed("fast", 10, file="f.c"),
            result(None, check("prove", "error"), file="f.c", opt="O0"),
        ],
        [timed("fast", 10), table("fast", opt="O0")],
        [timed("fast", 10), claim("fast", "differs")],
        [table("fast", 10), claim("fast", "differs")],
    ],
)
def test_a_doubtful_variant_is_on_neither_side(fast):
    assert priced(table(), timed("masked", 900), *fast) == ("masked", "table", 9)


def test_only_a_leak_accepted_as_public_counts_as_constant_time():
    def accepted(status, **more):
        return timed("aead", 200, leak(finding(accepted=entry(status=status)), **more))

    assert priced(table(), accepted("public")) == ("aead", "table", 2)
    assert priced(table(), accepted("known-leak")) is None
    assert priced(table(), accepted("public", incomplete="the budget is spent")) is None


def test_a_time_of_zero_gives_no_price():
    assert priced(table(cycles=0), timed("masked", 900)) is None
    assert priced(table(), timed("masked", 0), timed("slow", 900)) is None


def test_cycles_come_from_one_build_and_verdicts_from_all():
    results = table("a", 500, opt="O0"), timed("a", 50), timed("a", 70, compiler="clang")
    (usual,) = compared(*results)
    (variant,) = usual.variants
    assert (usual.build, variant.cycles.value) == ("gcc -O2", 50)
    assert (str(variant.by_engine["prove"]), variant.cache_lines) == ("leak 1/3", 4)
    assert [each.build for each in compared(*results, builds=["gcc"])] == ["gcc -O0", "gcc -O2"]
    with pytest.raises(UsageError, match="unknown build 'icc'"):
        compared(*results, builds=["icc"])


def test_an_overruled_alarm_is_no_leak():
    overruled = leak(finding(dismissed_by="prove"), settled_by="prove")
    variant = variants(timed("a", 9, overruled, PROVED))["a"]
    assert variant.is_constant_time() and variant.cache_lines == 0


@pytest.mark.parametrize(("bounds", "lines"), [([4, 16], 16), ([4, None], None), ([None], None)])
def test_cache_lines_are_a_bound_or_unknown(bounds, lines):
    proofs = [leak(finding(cache_lines=bound), engine="prove") for bound in bounds]
    builds = (timed("a", 9, leak(), proof, opt=f"O{n}") for n, proof in enumerate(proofs))
    assert variants(*builds)["a"].cache_lines == lines


def test_only_a_proof_shows_that_no_cache_line_is_exposed():
    assert variants(timed("a", 9, check("timing", "clean")))["a"].cache_lines is None


def test_claims_are_found_by_name():
    subjects = [timed(name, 9) for name in ("a", "b/1", "c", "d_batch")]
    claims = claim("a/1"), claim("a/2", "unknown"), claim("b/2"), claim("d")
    found = variants(*subjects, *claims, claims={"*_batch": "*"})
    verdicts = {name: v.equivalence and v.equivalence.verdict for name, v in found.items()}
    assert verdicts == {"a": "unknown", "b/1": None, "c": None, "d_batch": "proved"}


def test_namesakes_share_nothing_unless_suites_are_pooled():
    results = table("a", suite="ref"), timed("a", 50, suite="simd"), claim("a", suite="ref")
    found = variants(*results)
    assert list(found) == ["a (simd: harness.c)", "a (ref: harness.c)"]
    assert not any(variant.equivalence for variant in found.values())
    (pooled,) = variants(*results, pool_suites=True).values()
    assert pooled.leaks() and pooled.equivalence.verdict == "proved"


def test_groups_repeat_and_divide_by_work():
    results = [timed(name, 1000) for name in ("p_one", "p_x4", "p_init", "q_one")]
    keys = {"each": ["p", "q"], "name": "{}", "targets": "{}_*", "exclude": "*_init"}
    p, q = compared(*results, work={"{}_x4": 4, "*": 1}, **keys)
    assert [(v.name, v.cycles) for v in p.variants] == [
        ("p_x4", Estimate(250, (225, 275))),
        ("p_one", Estimate(1000, (900, 1100))),
    ]
    assert (q.name, len(q.variants)) == ("q", 1)
    with pytest.raises(UsageError, match="no pattern of `work` matches p_one"):
        compared(*results, work={"*_x4": 4}, **keys)


GROUP = '[[group]]\nname = "a"\ntargets = "*"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"schema = 2\n{GROUP}", "reads schema 1, not 2"),
        (f"{GROUP}exlude = 'b'", r"entry 1\): unknown key 'exlude'; did you mean 'exclude'"),
        (f"{GROUP}work = 0", r"group \(entry 1\).work.*greater than 0"),
        (GROUP * 2, "two groups are called 'a'"),
        ("[[group]", "toml:1: not TOML"),
        ("", "group: Field required"),
    ],
)
def test_a_bad_file_of_groups_is_explained(tmp_path, text, cause):
    (tmp_path / "groups.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        groups.load(tmp_path / "groups.toml").expanded()


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"])
def test_csv_holds_no_formula(name):
    text = tables.comma_separated(compared(table(name, compiler=name), name=name, unit=name))
    (row,) = csv.DictReader(io.StringIO(text))
    assert all(row[column].startswith("'") for column in ("group", "build", "variant", "unit"))
    assert float(row["cycles"]) == 100


def test_text_stays_text():
    def shown(text):
        results = table(f"{text}1", compiler=text), timed(f"{text}2", 9, compiler=text)
        return run(*results, cpu=text), compared(*results, name=text, unit=text)

    page = Rendered(tables.markdown(*shown(HOSTILE)))
    assert page.tags == Rendered(tables.markdown(*shown("plain"))).tags and MARKUP in page.text
    assert all(line.plain.isprintable() for line in tables.terminal(*shown(HOSTILE)))
    name = "<g>$\\frac$\x00"
    picture = ElementTree.fromstring(plot.render(shown(name)[1], "svg"))
    assert "<g>$\\frac$\ufffd1" in picture.itertext()


def test_a_blind_engine_is_not_kept_quiet():
    results, controls = (table(), timed("a", 9, CLEAN)), [control(False)]
    assert priced(*results) and not priced(*results, controls=controls)
    text = tables.markdown(run(*results, controls=controls), compared(*results))
    assert "1 control not seen" in text


def test_equivalence_comes_with_whether_saw_ran():
    results = timed("a", 9), claim("a")
    assert "SAW has not run" in tables.markdown(run(*results), compared(*results))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--group", "tabel"], "unknown target 'tabel'; did you mean 'table'"),
        (["--group", "tabel", "--allow-missing"], "no target of these groups"),
        (["--group", "op="], "names no target"),
        (["--plot", "out.gif"], "must end in .svg"),
        (["--csv", "results.json"], "written over results.json"),
    ],
)
def test_bad_usage_is_explained(tmp_path, arguments, cause):
    (tmp_path / "results.json").write_text(run(table()).model_dump_json())
    done = ctaudit(tmp_path, "compare", "results.json", *arguments)
    assert done.returncode == 2 and cause in done.stderr


def test_from_source_to_every_format(tmp_path):
    source = "static _Alignas(64) const uint8_t box[256] = {1, 2, 3};\n"
    source += keyed("look_up", "CT_RUN(out[0] = box[key[0]])")
    scan = "for (int i = 0; i < 256; i++) out[0] |= box[i] & ((key[0] ^ i) - 1) >> 8"
    source += keyed("scan", f"CT_RUN({scan}); in[0] = box[key[0]]; ct_equal(out, in, 1)")
    for each in check_source(tmp_path, source, "-j1", engine="prove,equiv").results:
        low, high = each["cycles_interval"]
        assert low <= each["cycles"] <= high
    outputs = "--csv", "c.csv", "--markdown", "c.md", "--plot", "c.png"
    done = ctaudit(tmp_path, "compare", "result.json", *outputs)
    assert done.returncode == 0 and "look_up" in done.stdout
    rows = csv.DictReader(io.StringIO((tmp_path / "c.csv").read_text()))
    assert {r["variant"]: (r["prove"], r["cache_lines"], r["equivalence"]) for r in rows} == {
        "look_up": ("leak", "4", ""),
        "scan": ("proved", "0", "proved"),
    }
    assert Rendered((tmp_path / "c.md").read_text()).tags.count("tr") == 3
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


def test_every_leaking_variant_of_char2_is_in_one_group(tmp_path):
    own = groups.load(ROOT / "reports/groups.toml").expanded()
    names = target_names(tmp_path, "leakage")
    # No constant-time target does the same work as these. The benchmarks compare them.
    unmatched = groups.from_option("mq_*_var,gf2n_poly_roots_var,gf2n_poly_split_var")
    for name in (name for name in names if not unmatched.holds(name)):
        holders = [group for group in own if group.holds(name)]
        assert len(holders) in ((1,) if name.endswith("_var") else (0, 1)), name
        assert all(group.work_of(name) for group in holders)
    for pattern in (pattern for group in own for pattern in group.targets):
        assert any(map(groups.from_option(pattern.partition("/")[0]).holds, names)), pattern
