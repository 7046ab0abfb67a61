"""Has Galois's SAW, where it is installed, prove a target's claims on Clang's bitcode."""

import io
import shutil
import tempfile
from functools import partial
from pathlib import Path

from ctaudit.config.suites import Options
from ctaudit.engines.base import Engine, Skip
from ctaudit.engines.saw.bitcode import build_bitcode, entry_point, host_cpu_words
from ctaudit.engines.saw.module import Reach
from ctaudit.engines.saw.process import Answer, Ending, prove
from ctaudit.engines.saw.script import Goal, write_script
from ctaudit.execution import mismatch
from ctaudit.execution.dry_run import DryRun
from ctaudit.execution.inputs import Request, Supplier
from ctaudit.execution.session import CONTROL_PREFIX, Session, Target
from ctaudit.model.errors import BuildError, ProgramError, UndecidedError
from ctaudit.model.results import Check, Finding, Kind, Verdict
from ctaudit.symex.validation import validate
from ctaudit.toolchain.cache import digest_of
from ctaudit.toolchain.compilers import Compiler

# For each tactic. SAW counts no steps, so --budget multiplies a time here.
_SECONDS = 120
# What SAW 1.5 documents.
_NEWEST_LLVM = 20


def sample(session: Session, target: Target, options: Options) -> Goal | Finding:
    """Learns what the real binary draws and claims, unless a claim fails on the way."""
    sizes = [0, 0]

    def supply(timing_class: int, request: Request) -> bytes:
        sizes[timing_class] += len(request.present)
        return mismatch.from_seed(options.seed)(request)

    for bit in (0, 1):
        if finding := mismatch.confirm(session, target, partial(supply, bit), bit):
            return finding
    outcome = session.run("native", target, seed=options.seed, inputs=options.inputs)
    if not outcome.is_done():
        raise UndecidedError(f"the target {session.explain(outcome)}")
    # Rounded up, so that a claim which some inputs skip makes the proof fail.
    claims = -(-outcome.only("seen")["claims"] // len(outcome.all("ran")))
    return Goal(target.name, max(sizes), claims)


class Saw(Engine):
    name = "saw"
    repeats = False
    control = ("mismatch", Kind.MISMATCH)

    @classmethod
    def cannot_use(cls, compiler: Compiler | None) -> Skip | None:
        if not compiler or not compiler.is_clang:
            return Skip("inapplicable", "SAW reads the bitcode of Clang")
        return None if shutil.which("saw") else Skip("unavailable", "SAW is not on PATH")

    @classmethod
    def cannot_check(cls, dry_run: DryRun) -> Skip | None:
        return None if dry_run.has_claims else Skip("inapplicable", "the target has no ct_equal")

    def start(self) -> Session:
        program = self.survey.compiled
        names = [*(target.name for target in self.survey.targets), CONTROL_PREFIX + self.control[0]]
        try:
            cpu = host_cpu_words(program.build.compiler)
            cache = program.cache
            self._bitcode = build_bitcode(cache, program.build, program.harness, names, cpu)
        except BuildError as error:
            raise ProgramError(f"the bitcode cannot be built: {error}") from None
        return super().start()

    def check(self, target: Target) -> Check:
        try:
            check = self._decide(target)
        except UndecidedError as trouble:
            check = self.unknown(str(trouble))
        check.cpu_features = self.session.cpu_features
        return check

    def _decide(self, target: Target) -> Check:
        goal = sample(self.session, target, self.options)
        if isinstance(goal, Finding):
            return self._differs(goal, "a sample input showed this before SAW ran")
        if not goal.size:
            reason = "checks nothing: its claims depend on no input"
            return Check(engine=self.name, verdict=Verdict.ERROR, reason=reason)
        # SAW would prove a claim that ignores its input, and could not say that it does.
        if not validate(self.session, target, self.options).claims_vary:
            return self.unknown(
                "its ct_equal saw the same bytes on every sample input, so it may check nothing"
            )
        if doubt := mismatch.fails_on_dirty_memory(self.session, target, self.options):
            return self.unknown(doubt)
        entry = entry_point(target.name)
        reach = self._bitcode.module.reach(entry)
        if reach.obstacles:
            return self.unknown("; ".join(reach.obstacles[:3]))
        seconds, is_control = _SECONDS * self.options.budget, target.name.startswith(CONTROL_PREFIX)
        answer = prove(partial(self._script, goal), entry, seconds, is_false=is_control)
        check = self._interpret(target, reach, answer)
        check.measurements = {
            "tactic": answer.tactic,
            "input_bytes": goal.size,
            "script": str(self._script(goal, answer.tactic)),
        }
        return check

    def _script(self, goal: Goal, tactic: str) -> Path:
        """It stays in the cache beside the bitcode, for the user to read or to tune."""
        folder = self._bitcode.path.parent
        text = write_script(self._bitcode.module, self._bitcode.path.name, [goal], tactic)
        # Other workers may be running the same control's script.
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            draft.write(text)
        return Path(draft.name).replace(folder / f"{digest_of(text)}.saw")

    def _interpret(self, target: Target, reach: Reach, answer: Answer) -> Check:
        if answer.ending is Ending.PROVED:
            functions = [name for name in reach.functions if "ctaudit_" not in name]
            scope = _scope(reach, answer.tactic)
            return Check(engine=self.name, verdict=Verdict.PROVED, scope=scope, functions=functions)
        if answer.ending is Ending.LATE:
            return self.unknown(f"SAW gave {answer.message} with each tactic; raise --budget")
        if answer.ending is Ending.BROKEN:
            reason = f"SAW stopped with a script error: {answer.message}"
            if self.survey.compiled.build.compiler.major > _NEWEST_LLVM:
                reason += f"\nit may not read bitcode that is newer than Clang {_NEWEST_LLVM}'s"
            return self.unknown(reason)
        timing_class = sum(answer.values.get("class_bit", [])) & 1
        supplier = _in_order(answer.values.get("input", []))
        if finding := mismatch.confirm(self.session, target, supplier, timing_class):
            return self._differs(finding, f"SAW found this input with {answer.tactic}")
        return self.unknown(
            "SAW's proof failed, but the two sides agree on its counterexample in the real binary; "
            "the input may skip a claim, fail a ct_require or reach undefined behaviour "
            f"({answer.message})"
        )

    def _differs(self, finding: Finding, detail: str) -> Check:
        return Check(engine=self.name, verdict=Verdict.DIFFERS, findings=[finding], detail=detail)


def _in_order(values: list[int]) -> Supplier:
    stream = io.BytesIO(bytes(value & 0xFF for value in values))
    return lambda request: stream.read(size := len(request.present)).ljust(size, b"\0")


def _scope(reach: Reach, tactic: str) -> str:
    parts = [
        f"SAW ({tactic}): every claim holds for every input at these lengths, in Clang's bitcode "
        "without auto-vectorisation, not in the machine code",
        "dispatch as on this CPU",
        "empty assembly is a copy, and poison any value",
    ]
    if reach.variables:
        parts.append("mutable globals start at their initial values")
    if reach.intrinsics:
        parts.append(f"trusts ctaudit's Cryptol models of {', '.join(reach.intrinsics)}")
    return "; ".join(parts)
