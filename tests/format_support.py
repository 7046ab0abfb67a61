"""Runs made by hand, for the tests of report formats."""

import sys
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options

from ctaudit.results import Acceptance, Check, ControlOutcome, Finding, Result, Run

# Where ci/validators installs.
VENV = Path(sys.prefix)
MARKUP = '<img src=x> ]]> &amp; "a" [b](1) {0} ``` \\| *c* $d$ @e www.f.example #?%41 :+1:'
HOSTILE = f"{MARKUP}\x00\x1b[2J\r\n# \u202e\uffff"
ACCEPTED = Acceptance(target="encrypt", kind="address", status="public", reason="It is the tag.")


def finding(**changes):
    fields = {"kind": "address", "file": "aes.c", "line": 7, "function": "sub_bytes"}
    fields |= {"object": "harness", "offset": 0x1145, "source": "s[i] = sbox[s[i]];"}
    return Finding(**fields | changes)


def result(verdict="proved", *findings, checks=None, **changes):
    fields = {"target": "encrypt", "file": "harness.c", "line": 4, "compiler": "gcc", "opt": "O2"}
    checks = checks or [Check(engine="prove", verdict=verdict, findings=findings)]
    return Result(verdict=verdict, checks=checks, **fields | changes)


def leak(**changes):
    return result("leak", finding(**changes))


def control(seen, **changes):
    fields = {"target": "table", "engine": "taint", "build": "gcc -O2", "kind": "address"}
    return ControlOutcome(seen=seen, built_in=True, **fields | changes)


def run_of(*results, **changes):
    return Run(version="1.0", results=results, **{"root": "/project"} | changes)


def _troubled(verdict, reason, **changes):
    return result(
        verdict, checks=[Check(engine="prove", verdict=verdict, reason=reason)], **changes
    )


def _beside_a_proof(verdict, reason, **changes):
    other = Check(engine="msan", verdict=verdict, reason=reason, **changes)
    return result(checks=[Check(engine="prove", verdict="proved"), other])


_CUT_SHORT = Check(
    engine="prove", verdict="leak", findings=[finding(accepted=ACCEPTED)], incomplete="budget"
)
# Each way for a run to end, with its exit status.
ENDINGS = {
    "proved": (0, run_of(result(), controls=[control(True)])),
    "accepted": (0, run_of(result("leak", finding(accepted=ACCEPTED), accepted=True))),
    "control": (0, run_of(result("leak", finding(), control=True))),
    "dismissed": (
        0,
        run_of(
            _beside_a_proof(
                "leak", None, settled_by="prove", findings=[finding(dismissed_by="prove")]
            )
        ),
    ),
    "unavailable": (0, run_of(_beside_a_proof("skipped", "unavailable"))),
    "empty shard": (0, run_of(shard={"number": 2, "count": 2, "plan": "p"})),
    "leak": (1, run_of(leak(), result(target="other"))),
    "differs": (1, run_of(result("differs", finding(kind="mismatch")))),
    "partly accepted": (1, run_of(result("leak", finding(accepted=ACCEPTED), finding(line=9)))),
    "unseen control": (1, run_of(result(), controls=[control(False), control(True)])),
    "no build": (2, run_of(_troubled("error", "aes.c:1: error: expected ';'", target=None))),
    "error beside a proof": (2, run_of(_beside_a_proof("error", "crashed"))),
    "no target": (2, run_of()),
    "unknown": (3, run_of(_troubled("unknown", "the budget is spent"))),
    "no engine": (3, run_of(_troubled("skipped", "inapplicable"))),
    "required": (3, run_of(_beside_a_proof("skipped", "unavailable"), required_engines=["msan"])),
    "accepted, cut short": (3, run_of(result("leak", checks=[_CUT_SHORT], accepted=True))),
}


def run_saying(text):
    """A run with this text wherever a user's text can be."""
    entry = Acceptance(target=text, kind="branch", function=text, status="public", reason=text)
    words = {"file": text, "function": text, "source": text, "secrets": [text], "detail": text}
    names = {"target": text, "file": text, "suite": text, "compiler": text}
    return run_of(
        result("leak", finding(**words), finding(**words, accepted=entry), **names),
        _troubled("error", text, **names),
        controls=[control(False, target=text, build=text)],
        baseline=[entry.model_copy(update={"count": 2})],
        cpu=text,
        tier=text,
    )


class Rendered(HTMLParser):
    """Markdown as GitHub's own parser shows it, with raw HTML let through."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data
