"""Runs `saw` on the scripts that generate.py has put in a folder.

SAW stops at a script's first failure, and has no time limit. So each claim of a generated script
runs alone, as in `ctaudit check --engine saw`. Exit status: 1 after a failed proof or a script
error; else 3 if SAW ran out of time; else 0.
"""

import argparse
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from ctaudit.engines.saw.process import Answer, Ending, prove, run_saw
from ctaudit.engines.saw.script import CLAIM


def proofs(script: Path, seconds: float) -> Iterator[tuple[str, Callable[[], Answer]]]:
    text = script.read_text()
    preamble, *claims = text.split(f"\n{CLAIM}")
    if not claims:
        functions = re.findall(r'llvm_verify m "(\w+)"', text)
        yield script.stem, partial(run_saw, script, functions, seconds * len(functions))
    for claim in claims:
        entry = claim.split('"')[1]
        part = script.with_suffix(f".{entry}.part")
        alone = partial(_write, part, f"{preamble}\n{CLAIM}{claim}\n")
        name = f"{script.stem}:{entry.removeprefix('ctaudit_saw_')}"
        yield name, partial(prove, alone, entry, seconds)


def _write(path: Path, text: str, tactic: str) -> Path:
    path.write_text(text.replace("let tactic = rme;", f"let tactic = {tactic};"))
    return path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="*", metavar="GLOB", help="of the names that it prints")
    parser.add_argument("--seconds", type=float, default=60, help="for each proof and tactic")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--allow-late", action="store_true", help="exit with 0 instead of 3")
    arguments = parser.parse_args()
    if not shutil.which("saw"):
        parser.error("SAW is not on PATH; docs/engines/saw.md says where to get it")
    work = [
        (name, run)
        for script in sorted(arguments.folder.glob("*.saw"))
        for name, run in proofs(script, arguments.seconds)
        if fnmatchcase(name, arguments.only)
    ]
    if not work:
        parser.error(f"no proof in {arguments.folder} matches '{arguments.only}'")
    tally: Counter[Ending] = Counter()
    with ThreadPoolExecutor(max(arguments.jobs, 1)) as pool:
        for (name, _), answer in zip(work, pool.map(lambda job: job[1](), work), strict=True):
            tally[answer.ending] += 1
            print(f"{answer.ending.value:12} {name} {answer.message}".rstrip(), flush=True)
    print(", ".join(f"{tally[ending]} {ending.value}" for ending in Ending))
    if tally[Ending.REFUTED] or tally[Ending.BROKEN]:
        return 1
    return 3 if tally[Ending.LATE] and not arguments.allow_late else 0


if __name__ == "__main__":
    sys.exit(main())
