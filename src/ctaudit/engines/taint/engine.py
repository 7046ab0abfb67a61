"""ctgrind's method: secrets are undefined bytes, and Valgrind's Memcheck runs the real binary."""

import ctypes
import fcntl
import os
import re
import shutil
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

from ctaudit.binary.hidden_dwarf import copy_without_dwarf, has_indexed_dwarf
from ctaudit.engines.base import Skip
from ctaudit.engines.shadow import Alarm, ShadowEngine
from ctaudit.execution import posing
from ctaudit.execution.fork_server import ForkServer
from ctaudit.execution.session import Outcome, Session, Target
from ctaudit.model.cpus import X86_LEVELS
from ctaudit.model.errors import ProgramError
from ctaudit.model.results import Check, Kind, Verdict
from ctaudit.toolchain.cache import default_folder
from ctaudit.toolchain.compilers import Compiler
from ctaudit.toolchain.package import TARGET_PREFIX
from ctaudit.toolchain.program import Executable

_SLOWDOWN = 100
_CLOSE_ON_EXEC = 1
_FLAGS = (
    "--tool=memcheck",
    # Neither a .valgrindrc nor a suppression may hide an alarm.
    "--command-line-only=yes",
    "--default-suppressions=no",
    "--error-limit=no",
    "--leak-check=no",
    # These serve only that check, and would be most of the code that a short run translates.
    "--run-libc-freeres=no",
    "--run-cxx-freeres=no",
    "--vgdb=no",
    "--num-callers=32",
    "--expensive-definedness-checks=yes",
    # Keeps a load whose result is unused, which the CPU still performs.
    "--vex-iropt-register-updates=allregs-at-each-insn",
    # In a loop that Valgrind unrolls, an alarm at the first instruction is put on the last.
    "--vex-iropt-unroll-thresh=0",
    # We symbolise for ourselves, and these make it start sooner.
    "--read-inline-info=no",
    "--sigill-diagnostics=no",
    # Valgrind would check its own tables at the end of each run, for a quarter of a short one.
    "--sanity-level=0",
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


def _memory_file() -> int:
    """Some builds of Python, such as conda-forge's, lack os.memfd_create."""
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"valgrind", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), "cannot make a file in memory for Valgrind's log")
    return descriptor


class Taint(ShadowEngine):
    name = "taint"
    tools = ("valgrind",)

    @classmethod
    def cannot_use(cls, compiler: Compiler | None) -> Skip | None:
        return (
            None if shutil.which("valgrind") else Skip("unavailable", "Valgrind is not installed")
        )

    def start(self) -> Session:
        # In memory, since Valgrind would drop alarms in silence if the disk were full.
        log = self._log = _memory_file()
        self.resources.callback(os.close, log)
        fcntl.fcntl(log, fcntl.F_SETFL, os.O_APPEND)
        launcher = ["valgrind", *_FLAGS, f"--log-fd={log}"]
        patience = self.options.timeout * _SLOWDOWN
        program, environment = self._readable_program()
        if program.cpu in X86_LEVELS:
            environment |= posing.separate_auditor(self.survey.modules, self._new_folder())
        try:
            return ForkServer(program, patience, launcher, environment, [log])
        except ProgramError as error:
            raise ProgramError(self._complaint() or str(error)) from None

    def _readable_program(self) -> tuple[Executable, dict[str, str]]:
        """The program, or else a copy that Valgrind can read, with the environment for that."""
        program, modules = self.survey.program, self.survey.modules
        if not any(map(has_indexed_dwarf, modules)):
            return program, {}
        copy_without_dwarf(modules, folder := self._new_folder())
        search = ":".join(filter(None, (str(folder), os.environ.get("LD_LIBRARY_PATH"))))
        return replace(program, path=folder / program.path.name), {"LD_LIBRARY_PATH": search}

    def _new_folder(self) -> Path:
        return Path(self.resources.enter_context(tempfile.TemporaryDirectory(dir=default_folder())))

    def _complaint(self) -> str | None:
        """Why Valgrind gave up, if it did."""
        log = os.pread(self._log, os.fstat(self._log).st_size, 0).decode(errors="replace")
        if "debuginfo reader" not in log:
            return None
        file = "".join(re.findall(r'Valgrind: +"(.*)"', log)[:1]) or "a library"
        return (
            f"Valgrind cannot read the debug information of {file}; "
            "build that with -gdwarf-4, or use a newer Valgrind"
        )

    def unfinished(self, outcome: Outcome) -> Check:
        complaint = self._complaint()
        return self.unknown(complaint) if complaint else super().unfinished(outcome)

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
        if instruction.steers_control() and not (is_value and instruction.repeats()):
            return Alarm(Kind.BRANCH, addresses)
        if instruction.accesses_memory():
            return Alarm(Kind.ADDRESS, addresses)
        return Alarm(None, addresses, f"Memcheck cannot follow a secret through `{instruction}`")

    def blocks_run(self, outcome: Outcome) -> set[int]:
        return {int(text, 16) for text in _TRANSLATED.findall(outcome.log)}

    def conclude(self, outcome: Outcome, check: Check) -> Check:
        translated = [int(text, 16) for text in _TRANSLATED.findall(outcome.log)]
        check.functions = self.session.locator.function_names(translated)
        if check.findings:
            check.executed = self._after_first_mark(translated, check.functions)
        if check.verdict is Verdict.CLEAN:
            check.scope = (
                f"branches and addresses on the paths that {self.inputs_run(outcome)} took; "
                "not divisions, square roots or prefetches"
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
            is_own = not name or name in functions or name.startswith(TARGET_PREFIX)
            if (
                module
                and not module.is_support()
                and is_own
                and (name or module.path != self.session.program.path)
            ):
                starts[module.path.name].append((address - module.base, address - module.base + 1))
        return starts
