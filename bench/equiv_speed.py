"""How long `equiv` takes on typical kernels, beside SAW and beside Bitwuzla alone."""

import os
import signal
import time
from collections.abc import Sequence
from pathlib import Path

from ctaudit.audit.plan import plan
from ctaudit.audit.progress import Progress
from ctaudit.audit.project import load_suites
from ctaudit.audit.run import Audit
from ctaudit.config import suites as config
from ctaudit.config.suites import Options, Selection, Suite
from ctaudit.engines import ENGINES
from ctaudit.engines.equiv.engine import Equiv
from ctaudit.engines.saw.engine import Saw
from ctaudit.execution.session import Target
from ctaudit.model.results import Check, Verdict

ROOT = Path(__file__).resolve().parent.parent
PATIENCE = 20
# Each is a suite for `equiv`, one for SAW, and a claim.
CLAIMS = (
    ("proofs/diffusion", "saw/products", "diffusion128_broadcast_avx2"),
    ("proofs/diffusion", "saw/products", "diffusion128_shuffle_avx2"),
    ("proofs/small-fields", "saw/small-fields", "gf4096_mul_bitsliced64"),
    ("proofs/diffusion", "saw/products", "aes_sbox_shuffle_avx2"),
    ("karatsuba", "karatsuba", "karatsuba/256"),
    ("karatsuba", "karatsuba", "karatsuba/576"),
    ("proofs/icepole", "saw/icepole", "icepole_permute_avx2/6"),
)


class Timed(Equiv):
    """CPU time covers lifting, lemmas and deciding, and depends little on the machine's load."""

    def check(self, target: Target) -> Check:
        started = time.process_time()
        check = super().check(target)
        check.measurements["cpu"] = time.process_time() - started
        return check


class BitwuzlaAlone(Timed):
    """It gets no stand-ins, and its worker ends when its time is up."""

    methods: Sequence[str] = ("Bitwuzla",)

    def check(self, target: Target) -> Check:
        self.session.stand_ins.clear()
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        return super().check(target)


class TimedSaw(Saw):
    """CPU time covers every process: those of the lemmas, and those that lost their turn."""

    def check(self, target: Target) -> Check:
        started = sum(os.times()[:4])
        check = super().check(target)
        check.measurements["cpu"] = sum(os.times()[:4]) - started
        return check


def timed(engine: str, variant: type, suite: Suite, claim: str, budget: float = 1) -> Check:
    ENGINES[engine] = ENGINES[engine]._replace(place=f"__main__:{variant.__name__}")
    chosen = Selection(engines=[engine], cc=["clang-19"], opt=["O2"], targets=[claim])
    plans = plan({None: suite.narrowed(chosen)}, ROOT)
    return Audit(plans, Options(budget=budget), 1, Progress()).run().results[0].checks[0]


def outcome(check: Check) -> str:
    if check.verdict is Verdict.PROVED:
        return f"{check.measurements['cpu']:.1f}"
    is_late = f"status -{signal.SIGPROF}" in str(check.reason)
    return f"over {PATIENCE}" if is_late else str(check.verdict)


def methods(check: Check) -> str:
    lemmas = {lemma["method"] for lemma in check.measurements.get("rests_on", [])}
    resting = f", on lemmas by {', '.join(sorted(lemmas))}" if lemmas else ""
    return f"{check.measurements.get('method', check.reason)}{resting}"


def main() -> None:
    suites = load_suites(ROOT / config.FILE_NAME, ["proofs"])
    suites |= load_suites(ROOT / config.FILE_NAME, [name for _, name, _ in CLAIMS if "/" in name])
    suites["karatsuba"] = Suite(files=["bench/karatsuba.c"])
    print("\nequiv, CPU seconds for one claim from cold, clang-19 -O2")
    print(f"{'claim':<30}{'equiv':>8}{'SAW':>9}{'Bitwuzla alone':>16}  method")
    for name, for_saw, claim in CLAIMS:
        ours = timed("equiv", Timed, suites[name], claim)
        saw = timed("saw", TimedSaw, suites[for_saw], claim)
        alone = timed("equiv", BitwuzlaAlone, suites[name], claim, 1000)
        figures = f"{outcome(ours):>8}{outcome(saw):>9}{outcome(alone):>16}"
        print(f"{claim:<30}{figures}  {methods(ours)}", flush=True)


if __name__ == "__main__":
    main()
