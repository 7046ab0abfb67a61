"""--shard and `ctaudit merge`."""

import json

import pytest
from support import TABLE, check, ctaudit, keyed

SOURCE = TABLE + "".join(
    keyed(name, f"CT_RUN(out[0] = {value})")
    for name, value in {"a": "key[0] + 1", "b": "table[key[0]]", "c": "key[1] + 1"}.items()
)


def save(folder, name, *arguments, source=SOURCE):
    run = check(folder, source, *arguments)
    (folder / name).write_text(json.dumps(run.document))
    return run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    statuses = [save(folder, f"{n}.json", f"--shard={n}/4").status for n in (1, 2, 3, 4)]
    assert statuses == [0, 1, 0, 0]
    (folder / "copy.json").write_text((folder / "1.json").read_text())
    save(folder, "other-seed.json", "--shard=2/4", "--seed=5")
    save(folder, "other-code.json", "--shard=2/4", source=SOURCE + "int more;")
    save(folder, "other-flags.json", "--shard=2/4", "--", "-DOTHER")
    save(folder, "level.json", "--target=a", "--opt=O0")
    save(folder, "whole.json")
    return folder


def merged(folder, *names):
    done = ctaudit(folder, "merge", *(f"{name}.json" for name in names), "--json=merged.json")
    return done.returncode, done.stderr


def outline(path):
    document = json.loads(path.read_text())
    return [(r["target"], r["verdict"]) for r in document["results"]], document["controls"]


def test_all_shards_make_the_whole_run(folder):
    assert merged(folder, 3, 1, 4, 2)[0] == 1
    assert outline(folder / "merged.json") == outline(folder / "whole.json")


def test_whole_runs_are_joined(folder):
    assert merged(folder, "level", "whole")[0] == 1
    assert len(outline(folder / "merged.json")[0]) == 5


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ((1, 3, 4), "missing shard: 2/4"),
        ((1, 2, 3), "missing shard: 4/4"),
        ((1, 1, 3, 4), "named twice"),
        ((1, "copy", 3, 4), "both shard 1"),
        ((1, "other-seed", 3, 4), "different runs"),
        ((1, "other-code", 3, 4), "different runs"),
        ((1, "other-flags", 3, 4), "different runs"),
        ((1, "whole"), "a whole run"),
        ((1, "gone"), "cannot read gone.json"),
    ],
)
def test_anything_but_one_of_each_shard_is_an_error(folder, names, message):
    status, output = merged(folder, *names)
    assert status == 2
    assert message in output


@pytest.mark.parametrize("part", ["0/2", "3/2", "2", "a/b", ""])
def test_a_malformed_shard_is_refused(tmp_path, part):
    run = check(tmp_path, SOURCE, f"--shard={part}")
    assert run.status == 2
    assert "--shard takes K/N" in run.output
