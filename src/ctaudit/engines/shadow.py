"""The reasoning that both taint trackers share (the tool's end of runtime/modes/shadow.c)."""

import functools
from abc import abstractmethod
from dataclasses import dataclass

from ctaudit.engines.base import Engine
from ctaudit.execution.call_graph import CallGraph
from ctaudit.execution.findings import distinct, finding_at
from ctaudit.execution.session import Outcome, Target
from ctaudit.model.errors import ProgramError
from ctaudit.model.results import Check, Finding, Kind, Reach, Verdict

_EVERY_SECRET, _NO_SECRET = -1, -2
# Memcheck reports only the first of the alarms that agree in this many innermost frames.
_FRAMES_COMPARED = 4


@dataclass(frozen=True)
class Alarm:
    """With no kind, it is no leak but may have cost the tracker its taint; `trouble` says how."""

    kind: Kind | None
    # The instruction, then an address inside each call that led there.
    addresses: tuple[int, ...]
    trouble: str = ""

    def top(self) -> tuple[Kind | None, tuple[int, ...]]:
        return self.kind, self.addresses[:_FRAMES_COMPARED]


class ShadowEngine(Engine):
    control = ("address", Kind.ADDRESS)

    @abstractmethod
    def alarms(self, outcome: Outcome) -> list[Alarm]: ...

    @abstractmethod
    def conclude(self, outcome: Outcome, check: Check) -> Check:
        """Adds what only this tracker knows about the run: its scope and its blind spots."""

    def blocks_run(self, outcome: Outcome) -> set[int]:
        """Where the code that ran starts, from a tracker that does not report every call stack."""
        return set()

    def check(self, target: Target) -> Check:
        outcome = self.run(target, "all", _EVERY_SECRET)
        check = self._judge(target, outcome) if outcome.is_done() else self.unfinished(outcome)
        check.cpu_features = self.session.cpu_features
        return self.conclude(outcome, check)

    @staticmethod
    def inputs_run(outcome: Outcome) -> str:
        count = len(outcome.all("ran"))
        return "one input" if count == 1 else f"{count} inputs"

    def run(self, target: Target, watch: str, only: int) -> Outcome:
        seed, inputs = self.options.seed, self.options.inputs
        return self.session.run(self.name, target, seed=seed, inputs=inputs, watch=watch, only=only)

    def _rerun(self, target: Target, only: int) -> Outcome:
        """One that is cut short would list only some of the alarms."""
        outcome = self.run(target, "run", only)
        if not outcome.is_done():
            raise ProgramError(f"a further run of the target {self.session.explain(outcome)}")
        return outcome

    def _judge(self, target: Target, outcome: Outcome) -> Check:
        counts = outcome.only("alarms")
        if counts["in_run"]:
            # A tracker reports a place once, so an alarm in set-up could hide the same in CT_RUN.
            judged = self._rerun(target, _EVERY_SECRET) if counts["outside"] else outcome
            secrets = [event["name"] for event in outcome.all("secret")]
            check = self._explain(target, judged, secrets)
            if check.findings and counts["unrepaired"]:
                check.incomplete = "set-up may have lost the taint of a secret"
            return check
        if counts["unrepaired"]:
            place = next(map(self._place, self.alarms(outcome)), "an unknown place")
            return self.unknown(
                f"set-up uses a secret in a branch or an address at {place}, so what it computes "
                "may have lost its taint; call ct_classify on the result before CT_RUN"
            )
        return Check(engine=self.name, verdict=Verdict.CLEAN)

    def _explain(self, target: Target, outcome: Outcome, secrets: list[str]) -> Check:
        """Runs again with no secret marked, and with each alone, to see which alarm is whose."""
        alarms = self.alarms(outcome)
        self.session.locator.prefetch(a for alarm in alarms for a in alarm.addresses)
        innocent = {alarm.addresses[0] for alarm in self.alarms(self._rerun(target, _NO_SECRET))}
        leaks = [a for a in alarms if a.kind and a.addresses[0] not in innocent]
        if not leaks:
            return self.unknown(self._trouble(alarms))
        alone = {
            name: self.alarms(self._rerun(target, number)) if len(secrets) > 1 else leaks
            for number, name in enumerate(secrets)
        }
        findings = self._findings(leaks, alone, outcome)
        check = Check(engine=self.name, verdict=Verdict.LEAK, findings=findings)
        if any(leak.kind is Kind.ADDRESS for leak in leaks):
            check.incomplete = "what a table look-up returns loses its taint; `prove` follows it"
        elif len(leaks) < len(alarms):
            check.incomplete = self._trouble([alarm for alarm in alarms if alarm not in leaks])
        return check

    def _findings(
        self, leaks: list[Alarm], alone: dict[str, list[Alarm]], outcome: Outcome
    ) -> list[Finding]:
        """`alone` holds the alarms of each secret by itself, which may show further call stacks."""
        locator, blocks = self.session.locator, self.blocks_run(outcome)
        graph, findings = CallGraph(locator), {}
        for leak in leaks:
            assert leak.kind
            if leak.top() not in findings:
                finding = findings[leak.top()] = finding_at(locator, leak.kind, leak.addresses)
                finding.reach = Reach()
        stacks = dict.fromkeys(leaks)
        for name, alarms in alone.items():
            for alarm in (alarm for alarm in alarms if alarm.top() in findings):
                findings[alarm.top()].secrets.append(name)
                stacks[alarm] = None
        possible = functools.cache(lambda address: graph.possible_callers(address, blocks))
        for alarm in stacks:
            reach, own = graph.reach(alarm.addresses), findings[alarm.top()].reach
            if blocks and len(locator.within_target(alarm.addresses)) > _FRAMES_COMPARED:
                reach.possible_callers = possible(alarm.addresses[_FRAMES_COMPARED - 1])
            assert own
            own.add(reach)
        return distinct(findings.values())

    def _trouble(self, alarms: list[Alarm]) -> str:
        if not alarms:
            return "the tracker counted an alarm in CT_RUN, but did not say where"
        trouble = (
            alarms[0].trouble or "the code uses uninitialised memory, which looks like a secret"
        )
        return f"{trouble}, at {self._place(alarms[0])}"

    def _place(self, alarm: Alarm) -> str:
        locator = self.session.locator
        return locator.blame(locator.stack(alarm.addresses)).place()
