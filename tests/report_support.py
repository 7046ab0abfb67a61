"""Runs that are put together by hand, for testing reports."""

from ctaudit import gate
from ctaudit.engines import ENGINES
from ctaudit.results import (
    Acceptance,
    Binary,
    Change,
    Check,
    ControlOutcome,
    Counterexample,
    Disassembled,
    Finding,
    Flags,
    Frame,
    Input,
    Result,
    Run,
    Witness,
    WitnessRun,
)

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
    return Check(engine=engine, verdict="leak", findings=findings or [finding()], **fields)


def check(engine, verdict, **fields):
    return Check(engine=engine, verdict=verdict, **fields)


def result(target, *checks, **fields):
    found = [each for own in checks for each in own.findings]
    usual = {
        "file": "harness.c",
        "compiler": "gcc",
        "opt": "O2",
        "verdict": gate.combine(checks, {name: engine.decides for name, engine in ENGINES.items()}),
        "accepted": bool(found) and all(each.accepted for each in found),
    }
    return Result(target=target, checks=checks, **usual | fields)


def run(*results, **fields):
    return Run(version="0.1.0", results=results, **fields)


def run_saying(text):
    """Has something for every part of the page, and the text in every field that is free."""
    accepted = entry(text, function=text, source=text, reason=text)
    place = {"file": text, "function": text, "object": text}
    lines = [Disassembled(offset=1, text=text, leaks=True)]
    found = finding(**place, source=text, secrets=[text], detail=text, disassembly=lines)
    found.stack = [Frame(**place, line=7), Frame(**place, line=9)]
    found.witness = witness(text)
    given = [Input(role=text, name=text, bytes="ab" * 3000)]
    example = Counterexample(inputs=given, left="00" * 200, right="00" * 199 + "01")
    lemma = {"function": text, "specification": text, "method": text}
    shared = {
        "file": text,
        "suite": text,
        "flag_set": text,
        "notes": [text],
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
        result(text + "a", check("prove", "proved"), **shared),
        tier=text,
        started=text,
        commit=text,
        cpu=text,
        compilers={text: text},
        options={text: 1},
        flags=[Flags(suite=text, flag_set=text, flags=[text])],
        baseline=[accepted, entry("gone" + text, reason=text)],
        controls=[
            ControlOutcome(
                target=text, engine=text, build=text, kind="branch", built_in=False, seen=False
            )
        ],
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
