"""How long `equiv` takes on typical kernels, beside the same engine with Bitwuzla alone."""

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
from ctaudit.execution.session import Target
from ctaudit.model.results import Check, Verdict

ROOT = Path(__file__).resolve().parent.parent
PATIENCE = 20
CLAIMS = (
    ("proofs/diffusion", "diffusion128_broadcast_avx2"),
    ("proofs/diffusion", "diffusion128_shuffle_avx2"),
    ("proofs/small-fields", "gf4096_mul_bitsliced64"),
    ("proofs/diffusion", "aes_sbox_shuffle_avx2"),
    ("karatsuba", "karatsuba/256"),
    ("karatsuba", "karatsuba/576"),
    ("proofs/icepole", "icepole_permute_avx2/6"),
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


def timed(suite: Suite, claim: str, budget: float) -> Check:
    chosen = Selection(engines=["equiv"], cc=["gcc"], opt=["O2"], targets=[claim])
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
    suites["karatsuba"] = Suite(files=["bench/karatsuba.c"])
    print("\nequiv, CPU seconds for one claim from cold, gcc -O2")
    print(f"{'claim':<30}{'equiv':>8}{'Bitwuzla alone':>16}  method")
    for name, claim in CLAIMS:
        ENGINES["equiv"] = ENGINES["equiv"]._replace(place="__main__:Timed")
        ours = timed(suites[name], claim, 1)
        ENGINES["equiv"] = ENGINES["equiv"]._replace(place="__main__:BitwuzlaAlone")
        alone = timed(suites[name], claim, 1000)
        print(f"{claim:<30}{outcome(ours):>8}{outcome(alone):>16}  {methods(ours)}", flush=True)


if __name__ == "__main__":
    main()
