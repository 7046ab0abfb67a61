"""ctgrind's method: secrets are undefined bytes, and Valgrind's Memcheck runs the real binary."""

import fcntl
import os
import re
import shutil
from collections import defaultdict
from itertools import dropwhile

from ctaudit.engines.base import Skip
from ctaudit.engines.shadow import Alarm, ShadowEngine
from ctaudit.errors import ProgramError
from ctaudit.machine.session import Outcome, Session, Target
from ctaudit.results import Check, Kind, Verdict
from ctaudit.toolchain.compilers import Compiler

_SLOWDOWN = 100
_FLAGS = (
    "--tool=memcheck",
    # Neither a .valgrindrc nor a suppression may hide an alarm.
    "--command-line-only=yes",
    "--default-suppressions=no",
    "--error-limit=no",
    "--leak-check=no",
    "--vgdb=no",
    "--num-callers=32",
    "--expensive-definedness-checks=yes",
    # Keeps a load whose result is unused, which the CPU still performs.
    "--vex-iropt-register-updates=allregs-at-each-insn",
    # We symbolise for ourselves, and these make it start sooner.
    "--read-inline-info=no",
    "--sigill-diagnostics=no",
    # One log line for each block that is translated, and a new block at each function's entry.
    "--trace-flags=10000000",
    "--trace-notbelow=999999999",
    "--vex-guest-chase=no",
    "--error-markers=@begin,@end",
)
_TRANSLATED = re.compile(r"^==== SB \d+ .*?\] 0x([0-9a-f]+)", re.MULTILINE)
_ERROR = re.compile(r"@begin\n(?:Thread .*\n)?(.*)\n((?: +(?:at|by) .*\n)*)")
_FIRST_HOOKS = ("ctaudit_shadow_fill", "ctaudit_shadow_classify", "ctaudit_shadow_begin")
_CONDITION = "Conditional jump or move depends on uninitialised value"
_VALUE = "Use of uninitialised value"


class Taint(ShadowEngine):
    name = "taint"
    how = "Valgrind Memcheck"
    tools = ("valgrind",)

    @classmethod
    def cannot_use(cls, compiler: Compiler | None) -> Skip | None:
        return (
            None if shutil.which("valgrind") else Skip("unavailable", "Valgrind is not installed")
        )

    def start(self) -> Session:
        # In memory, since Valgrind would drop alarms in silence if the disk were full.
        log = self._log = os.memfd_create("valgrind")
        self.resources.callback(os.close, log)
        fcntl.fcntl(log, fcntl.F_SETFL, os.O_APPEND)
        launcher = ["valgrind", *_FLAGS, f"--log-fd={log}"]
        patience = self.options.timeout * _SLOWDOWN
        return Session(self.survey.program, patience, launcher, descriptors=[log])

    def run(self, target: Target, watch: str, only: int) -> Outcome:
        os.ftruncate(self._log, 0)
        outcome = super().run(target, watch, only)
        # Valgrind shares the descriptor's position, and moves it whenever its server writes.
        outcome.log = os.pread(self._log, os.fstat(self._log).st_size, 0).decode(errors="replace")
        # With no log at all, the control is not seen.
        is_whole = not outcome.log or f"=={outcome.pid}== ERROR SUMMARY" in outcome.log
        if outcome.is_done() and not is_whole:
            raise ProgramError("Valgrind's log was cut short")
        return outcome

    def alarms(self, outcome: Outcome) -> list[Alarm]:
        own = "".join(re.findall(rf"=={outcome.pid}== (.*\n)", outcome.log))
        return [
            self._interpret(error, [int(a, 16) for a in re.findall(r" (?:at|by) 0x(\w+):", stack)])
            for error, stack in _ERROR.findall(own)
        ]

    def _interpret(self, error: str, stack: list[int]) -> Alarm:
        addresses = tuple(stack or [0])
        if not error.startswith((_CONDITION, _VALUE)):
            return Alarm(None, addresses, f'Memcheck reports "{error}"')
        is_value = error.startswith(_VALUE)
        instruction = self.session.locator.instruction(addresses[0])
        if instruction is None:
            return Alarm(Kind.ADDRESS if is_value else Kind.BRANCH, addresses)
        # A repeated string instruction has both: a count, and addresses.
        if instruction.steers_control() and not (is_value and instruction.mnemonic[:3] == "rep"):
            return Alarm(Kind.BRANCH, addresses)
        if instruction.accesses_memory():
            return Alarm(Kind.ADDRESS, addresses)
        return Alarm(None, addresses, f"Memcheck cannot follow a secret through `{instruction}`")

    def conclude(self, outcome: Outcome, check: Check) -> Check:
        translated = [int(text, 16) for text in _TRANSLATED.findall(outcome.log)]
        check.functions = self.session.locator.function_names(translated)
        if check.findings:
            check.executed = self._after_first_mark(translated, check.functions)
        if check.verdict is Verdict.CLEAN:
            check.scope = (
                f"branches and addresses on the paths that {self.inputs_run(outcome)} took; "
                "not divisions or prefetches"
            )
            if hidden := [f for f in self.survey.cpu_features if f not in check.cpu_features]:
                check.scope += f"; Valgrind hides {', '.join(hidden)} from run-time dispatch"
        crashed = outcome.first("crashed")
        if crashed and (instruction := self.session.locator.instruction(crashed["address"])):
            check.reason = f"Valgrind cannot run `{instruction}`: {check.reason}"
        return check

    def _after_first_mark(
        self, blocks: list[int], functions: list[str]
    ) -> dict[str, list[tuple[int, int]]]:
        """The starts of the user's blocks among these, for a proof to show that it ran them too."""
        locator = self.session.locator
        named = [(address, locator.function_name(address) or "") for address in blocks]
        starts: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for address, name in dropwhile(lambda block: block[1] not in _FIRST_HOOKS, named):
            module = locator.module_at(address)
            # Code without a symbol lies in a stripped library.
            is_own = not name or name in functions or name.startswith("ctaudit_target_")
            if (
                module
                and not module.is_support()
                and is_own
                and (name or module.path != self.survey.program.path)
            ):
                starts[module.path.name].append((address - module.base, address - module.base + 1))
        return starts
