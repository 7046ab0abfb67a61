"""Runs the ctaudit command as a user would."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import warm_start

ROOT = Path(__file__).resolve().parent.parent
PRELUDE = """\
#include <ctaudit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
"""
TABLE = "static volatile uint8_t table[256];\n"


def keyed(name, body):
    """A target with a secret `key`, a public `in` and a result `out`."""
    return f"""
CT_TARGET({name}) {{
    uint8_t key[16], in[16], out[16] = {{0}};
    ct_secret(key, sizeof key);
    ct_public(in, sizeof in);
    {body};
    ct_output(out, sizeof out);
}}
"""


@dataclass
class Checked:
    status: int
    output: str
    document: dict
    folder: Path

    @property
    def results(self):
        return self.document.get("results", [])

    def result(self, target):
        (found,) = [r for r in self.results if r["target"] == target]
        return found

    def verdicts(self):
        """By target. The builds of one target must agree."""
        pairs = {(r["target"], r["verdict"]) for r in self.results}
        assert len(dict(pairs)) == len(pairs), sorted(pairs)
        return dict(pairs)

    def engine_check(self, target, engine=None):
        (found,) = [c for c in self.result(target)["checks"] if engine in (None, c["engine"])]
        return found

    def findings(self, target, engine=None):
        return self.engine_check(target, engine)["findings"]


def ctaudit(folder, *arguments, env=None):
    done = warm_start.run([*map(str, arguments)], folder, env)
    assert "Traceback" not in done.stderr, done.stderr
    assert "a fault in ctaudit" not in done.stderr, done.stderr
    return done


def check_files(folder, *arguments, env=None, json_in=None):
    """`ctaudit check ARGUMENTS` in the folder, with its JSON read back."""
    path = Path(json_in or folder) / "result.json"
    path.unlink(missing_ok=True)
    done = ctaudit(folder, "check", "--json", path, *arguments, env=env)
    document = json.loads(path.read_text()) if path.exists() else {}
    return Checked(done.returncode, done.stdout + done.stderr, document, Path(folder))


def check(folder, source, *arguments, engine="prove", cc="gcc", opt="O2", files=None, env=None):
    """Checks C text as harness.c, after PRELUDE. `files` maps more names to their text.

    The default engine is the cheapest: Valgrind takes half a second to start on each program.
    """
    sources = {"harness.c": PRELUDE + source, **(files or {})}
    for name, text in sources.items():
        (Path(folder) / name).write_text(text)
    names = [name for name in sources if not name.endswith(".h")]
    options = ["--engine", engine, "--cc", cc, "--opt", opt]
    return check_files(folder, *names, *options, *arguments, env=env)


def _preprocessed(path, *flags):
    command = ["gcc", "-E", "-P", f"-I{ROOT}/lib/include", *flags, path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def public_functions():
    """What char2 exports, without the prefix."""
    header = _preprocessed(ROOT / "lib/include/char2.h")
    functions = re.findall(r'visibility\("default"\)\)\)[^;(]*char2_(\w+)\s*[;(]', header)
    assert len(functions) == header.count('visibility("default")') > 0
    return set(functions)


def target_names(scratch, folder):
    """Of the harnesses in one of the project's folders."""
    (scratch / "ctaudit.h").write_text(
        "#define CT_TARGET(name) @name\n#define CT_TARGET_EACH(name, ...) @name\n"
    )
    texts = (_preprocessed(path, f"-I{scratch}") for path in (ROOT / folder).glob("*.c"))
    return {name for text in texts for name in re.findall(r"@\s*(\w+)", text)}
