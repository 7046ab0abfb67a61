"""How long `equiv` takes on typical kernels, beside the same engine with Bitwuzla alone."""

import signal
from collections.abc import Sequence
from pathlib import Path

from ctaudit import config
from ctaudit.audit.plan import plan
from ctaudit.audit.progress import Progress
from ctaudit.audit.run import Audit
from ctaudit.config import Options, Selection, Suite
from ctaudit.engines import ENGINES
from ctaudit.engines.equiv import Equiv
from ctaudit.machine.session import Target
from ctaudit.results import Check, Verdict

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


class BitwuzlaAlone(Equiv):
    """It gets no stand-ins, and its worker ends when its time is up."""

    methods: Sequence[str] = ("Bitwuzla",)

    def check(self, target: Target) -> Check:
        self.session.stand_ins.clear()
        signal.alarm(PATIENCE)
        return super().check(target)


def timed(suite: Suite, claim: str, budget: float) -> Check:
    chosen = Selection(engines=["equiv"], cc=["gcc"], opt=["O2"], targets=[claim])
    plans = plan({None: suite.narrowed(chosen)}, ROOT)
    return Audit(plans, Options(budget=budget), 1, Progress()).run().results[0].checks[0]


def main() -> None:
    suites = config.load_suites(ROOT / config.FILE_NAME, ["proofs"])
    suites["karatsuba"] = Suite(files=["bench/karatsuba.c"])
    print(
        f"\nequiv, one claim from cold\n{'claim':<30}{'seconds':>8}  {'method':<24}Bitwuzla alone"
    )
    for name, claim in CLAIMS:
        ENGINES["equiv"] = Equiv
        ours = timed(suites[name], claim, 1)
        ENGINES["equiv"] = BitwuzlaAlone
        alone = timed(suites[name], claim, 1000)
        method = ours.measurements.get("method", ours.verdict)
        peer = f"{alone.seconds:.1f}" if alone.verdict is Verdict.PROVED else str(alone.reason)
        if f"status -{signal.SIGALRM}" in peer:
            peer = f"over {PATIENCE}"
        print(f"{claim:<30}{ours.seconds:>8.1f}  {method:<24}{peer}", flush=True)


if __name__ == "__main__":
    main()
