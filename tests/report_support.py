"""Runs that are put together by hand, for testing reports."""

import sys
from html.parser import HTMLParser
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options

from ctaudit.engines import ENGINES
from ctaudit.model import gate
from ctaudit.model.results import (
    Acceptance,
    Binary,
    Change,
    Check,
    ControlOutcome,
    Counterexample,
    Declassification,
    Disassembled,
    Finding,
    Flags,
    Frame,
    Input,
    Method,
    Result,
    Run,
    Shard,
    Witness,
    WitnessRun,
)

# Where ci/validators installs.
VENV = Path(sys.prefix)
METHODS = {name: Method(decides=each.decides, how=each.how) for name, each in ENGINES.items()}
MARKUP = '<img src=x> ]]> &amp; "a" [b](1) {0} ``` \\| *c* $d$ @e www.f.example #?%41 :+1:'
HOSTILE = f"{MARKUP}\x00\x1b[2J\r\n# \u202e\uffff"
TIMED = {
    "histogram": {"start": 90, "width": 10, "fixed": [40, 20, 0], "random": [0, 10, 40]},
    "t_by_pairs": [[100, -2.0], [200, -5.0], [400, -10.0]],
    "z": 9.5,
    "welch_t": -10.0,
    "threshold": 5.0,
    "stages": [{"cache": "warm", "secret": "zeros", "pairs": 400}],
}


def witness(name="key"):
    runs = [
        WitnessRun(
            inputs=[Input(role="secret", name=name, bytes=digits * 16)],
            execution=1,
            shows=f"reads table+0x{digits}",
        )
        for digits in ("00", "c4")
    ]
    return Witness(object="aes", offset=0x1145, runs=runs)


def finding(line=7, **fields):
    usual = {
        "kind": "address",
        "file": "aes.c",
        "function": "sub_bytes",
        "source": "s[i] = table[s[i]];",
        "object": "aes",
        "offset": 0x1145,
        "secrets": ["key"],
        "disassembly": [
            Disassembled(offset=0x1142, text="movzx eax, byte ptr [rdi]"),
            Disassembled(offset=0x1145, text="movzx eax, byte ptr [rcx + rax]", leaks=True),
        ],
    }
    return Finding(line=line, **usual | fields)


def entry(target="aes", **fields):
    usual = {"kind": "address", "function": "sub_bytes", "status": "known-leak", "reason": "legacy"}
    return Acceptance(target=target, **usual | fields)


def leak(*findings, engine="taint", **fields):
    return check(engine, "leak", findings=findings or [finding()], **fields)


def check(engine, verdict, **fields):
    return Check(engine=engine, decides=ENGINES[engine].decides, verdict=verdict, **fields)


def result(target, *checks, **fields):
    found = [each for own in checks for each in own.findings if not each.dismissed_by]
    usual = {
        "file": "harness.c",
        "line": 4,
        "compiler": "gcc",
        "opt": "O2",
        "declassified": [],
        "verdict": gate.combine(checks),
        "accepted": bool(found) and all(each.accepted for each in found),
    }
    return Result(target=target, checks=checks, **usual | fields)


def leaky(target="aes", **fields):
    """A result with one finding, which has these fields."""
    return result(target, leak(finding(**fields)))


def control(seen, **fields):
    usual = {"target": "table", "engine": "taint", "build": "gcc -O2", "kind": "address"}
    return ControlOutcome(seen=seen, built_in=False, **usual | fields)


def run(*results, **fields):
    return Run(version="0.1.0", engines=METHODS, results=results, **{"root": "/project"} | fields)


PROVED, CLEAN = check("prove", "proved"), check("taint", "clean")
PUBLIC = entry(status="public", reason="It is the tag.")
_ABSENT = check("msan", "skipped", reason="unavailable", detail="no runtime")
_OVERRULED = leak(finding(dismissed_by="prove"), settled_by="prove")
_CUT_SHORT = leak(finding(accepted=entry()), incomplete="no budget")
# Each way for a run to end, with its exit status.
ENDINGS = {
    "proved": (0, run(result("aes", PROVED), controls=[control(True)])),
    "only equivalence": (0, run(result("aes", check("equiv", "proved")))),
    "accepted": (0, run(leaky(accepted=entry()))),
    "control": (0, run(result("table", leak(), control=True))),
    "dismissed": (0, run(result("aes", _OVERRULED, PROVED))),
    "unavailable": (0, run(result("aes", PROVED, _ABSENT))),
    "shard": (
        0,
        run(result("aes", CLEAN), shard=Shard(number=1, count=4, plan="p"), narrowed=True),
    ),
    "empty shard": (0, run(shard=Shard(number=2, count=2, plan="p"))),
    "leak": (1, run(leaky(), result("other", PROVED))),
    "differs": (
        1,
        run(result("aes", check("equiv", "differs", findings=[finding(kind="mismatch")]))),
    ),
    "partly accepted": (1, run(result("aes", leak(finding(accepted=entry()), finding(9))))),
    "unseen control": (
        1,
        run(result("table", CLEAN, control=True), controls=[control(False), control(True)]),
    ),
    "no build": (2, run(result(None, check("prove", "error", reason="aes.c:1: expected ';'")))),
    "error beside a proof": (2, run(result("aes", PROVED, check("msan", "error")))),
    "error in a control": (2, run(result("table", leak(), check("prove", "error"), control=True))),
    "no target": (2, run()),
    "unknown": (3, run(result("aes", check("prove", "unknown", reason="the budget is spent")))),
    "no engine applies": (3, run(result("aes", check("equiv", "skipped", reason="inapplicable")))),
    "no engine ran": (3, run(result("aes"))),
    "required": (3, run(result("aes", PROVED, _ABSENT), required_engines=["msan"])),
    "accepted, cut short": (3, run(result("aes", _CUT_SHORT))),
}


def run_saying(text):
    """Has something for every part of a report, and the text in every field that is free."""
    accepted = entry(text, function=text, source=text, reason=text)
    place = {"file": text, "function": text, "object": text}
    lines = [Disassembled(offset=1, text=text, leaks=True)]
    found = finding(**place, source=text, secrets=[text], detail=text, disassembly=lines)
    found.stack = [Frame(**place, line=7), Frame(**place, line=9)]
    found.witness = witness(text)
    given = [Input(role=text, name=text, bytes="ab" * 3000)]
    example = Counterexample(inputs=given, left="00" * 200, right="00" * 199 + "01")
    lemma = {"function": text, "specification": text, "method": text}
    public = Declassification(**place, line=3, size=8, in_run=True, source=text, justification=text)
    shared = {
        "file": text,
        "suite": text,
        "flag_set": text,
        "notes": [text],
        "declassified": [public],
        "binary": Binary(path=text, sha256=text, folder=text),
    }
    checks = {
        "a": [leak(found, engine="prove", incomplete=text, cpu_features=[text])],
        "b": [leak(finding(accepted=accepted))],
        "c": [check("taint", "error", reason=text), check("msan", "skipped", detail=text)],
        "d": [check("timing", "clean", scope=text, measurements=TIMED)],
        "e": [check("equiv", "proved", scope=text, measurements={"rests_on": [lemma]} | lemma)],
        "f": [
            check("equiv", "differs", findings=[finding(kind="mismatch", counterexample=example)])
        ],
        "g": [check("taint", "unknown", reason=text, settled_by=text), check("prove", "proved")],
    }
    return run(
        *(result(text + name, *own, compiler=text, **shared) for name, own in checks.items()),
        result(text + "a", check("prove", "proved"), **shared | {"declassified": None}),
        tier=text,
        started=text,
        commit=text,
        cpu=text,
        compilers={text: text},
        options={text: 1},
        flags=[Flags(suite=text, flag_set=text, flags=[text])],
        baseline=[accepted, entry("gone" + text, reason=text)],
        controls=[control(False, target=text, engine=text, build=text)],
        changes=[Change(what="verdict", target=text, builds=[text], before=text, after=text)],
        compared_with=text,
    )


def full_audit(targets):
    """Twenty builds of each target. One in five is a control that leaks on a line of its own."""
    results = []
    for number in range(targets):
        for compiler in ("gcc", "clang-14", "clang-19", "clang-22"):
            for opt in ("O0", "O1", "O2", "O3", "Os"):
                is_control = number % 5 == 0
                found = finding(number + 1, witness=witness())
                checks = [
                    leak(found.model_copy(), engine=engine)
                    if is_control
                    else check(engine, verdict, scope=f"all that {engine} covers " * 8)
                    for engine, verdict in (
                        ("taint", "clean"),
                        ("msan", "clean"),
                        ("prove", "proved"),
                    )
                ]
                name = f"gf4096_mul_array_{number}" + "_table_var" * is_control
                file = f"leakage/family{number // 100}.c"
                own = {"compiler": compiler, "opt": opt, "control": is_control, "file": file}
                results.append(result(name, *checks, cycles=100 + 37 * number, **own))
    return run(*results)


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
