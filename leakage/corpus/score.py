"""Scores the engines on the corpus, against the builds in which each case really leaks.

truth.json lists those builds for each file's `leaky` target; every other target is constant-time.
oracle/truth.py makes it by single-stepping each build on eleven inputs. That is testing, so a
replayed witness overrules it. Exits with 1 if `ctaudit check` misses a leak, raises a false alarm,
or proves under 95% of the clean builds.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from ctaudit.model.results import Result, Run, Verdict
from ctaudit.report.saved import read_run

CORPUS = Path(__file__).resolve().parent
TRUTH: dict[str, dict[str, list[str]]] = json.loads((CORPUS / "truth.json").read_text())["cases"]
OVERALL = "ctaudit check"
COLUMNS = ("found", "missed", "leak undecided", "false alarm", "proved", "clean", "undecided")


def check(compilers: str, levels: str, engines: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.json")
        options = ["--cc", compilers, "--opt", levels, "--engine", engines, "--json", str(path)]
        command = [sys.executable, "-m", "ctaudit", "check", *TRUTH, *options]
        subprocess.run(command, cwd=CORPUS, stdout=subprocess.DEVNULL)
        return read_run(path)


def leaks(result: Result) -> bool:
    return result.target == "leaky" and result.build() in TRUTH[result.file]


def outcome(result: Result, verdict: Verdict) -> str:
    passes = verdict in (Verdict.PROVED, Verdict.CLEAN)
    if leaks(result):
        return "found" if verdict is Verdict.LEAK else "missed" if passes else "leak undecided"
    return "false alarm" if verdict is Verdict.LEAK else verdict if passes else "undecided"


def score(run: Run) -> dict[str, Counter[str]]:
    scores = {OVERALL: Counter(outcome(result, result.verdict) for result in run.results)}
    for result in run.results:
        for answer in result.checks:
            if answer.engine != "msan" or "clang" in str(result.compiler):
                scores.setdefault(answer.engine, Counter())[outcome(result, answer.verdict)] += 1
    return scores


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cc", default="gcc,clang-14,clang-19,clang-22")
    parser.add_argument("--opt", default="O0,O1,O2,O3,Os")
    parser.add_argument("--engine", default="taint,msan,prove")
    arguments = parser.parse_args()
    run = check(arguments.cc, arguments.opt, arguments.engine)
    scores = score(run)
    print("| | " + " | ".join(COLUMNS) + " |\n|---|" + "--:|" * len(COLUMNS))
    for name, counts in scores.items():
        print(f"| {name} | " + " | ".join(str(counts[column]) for column in COLUMNS) + " |")
    for result in run.results:
        if (what := outcome(result, result.verdict)) not in ("found", "proved"):
            print(f"{what}: {result.file} {result.target} ({result.build()}) {result.reason or ''}")
    overall, clean_builds = scores[OVERALL], sum(not leaks(result) for result in run.results)
    wrong = overall["missed"] + overall["leak undecided"] + overall["false alarm"]
    return int(wrong > 0 or overall["proved"] < 0.95 * clean_builds)


if __name__ == "__main__":
    sys.exit(main())
