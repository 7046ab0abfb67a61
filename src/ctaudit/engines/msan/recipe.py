"""Builds a program under MemorySanitizer.

Clang first optimises each file as it would for shipping. The sanitizer then instruments that IR,
and no optimiser runs afterwards: so neither can change what the other sees.
"""

import functools
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ctaudit.engines.msan.hooks import add_hooks
from ctaudit.engines.msan.prepare import prepare
from ctaudit.model.errors import BuildError
from ctaudit.toolchain.arguments import ASSEMBLY_SUFFIXES
from ctaudit.toolchain.compilers import Compiler
from ctaudit.toolchain.package import RUNTIME
from ctaudit.toolchain.recipe import Recipe
from ctaudit.toolchain.tools import run_tool

_OLDEST_CLANG = 14
_EMIT_IR = ("-S", "-emit-llvm")
_INSTRUMENT = (
    "-fsanitize=memory",
    "-fsanitize-recover=memory",
    "-fno-sanitize-memory-param-retval",
    "-fno-discard-value-names",
    *("-mllvm", "-msan-instrumentation-with-call-threshold=-1"),
    *("-mllvm", "-msan-handle-icmp-exact=1"),
    # Only secrets are to be tainted.
    *("-mllvm", "-msan-poison-stack=0"),
    *("-mllvm", "-msan-poison-undef=0"),
)


@dataclass(frozen=True)
class MsanRecipe(Recipe):
    def compile(
        self, compiler: Compiler, flags: Sequence[str], source: str, output: Path, cwd: Path
    ) -> None:
        if source.endswith(ASSEMBLY_SUFFIXES):
            super().compile(compiler, flags, source, output, cwd)
            return
        later = [compiler.path, "-O0", "-fPIE", "-gdwarf-4", "-w", "-Qunused-arguments"]
        later += [flag for flag in flags if flag.startswith(("-I", "-Wa,"))]
        if compiler.major < 15:
            later += ["-mllvm", "-opaque-pointers"]
        with tempfile.TemporaryDirectory() as scratch:
            optimised, instrumented = Path(scratch, "optimised.ll"), Path(scratch, "msan.ll")
            run_tool([compiler.path, *flags, "-fPIE", *_EMIT_IR, source, "-o", optimised], cwd)
            _edit(optimised, prepare)
            run_tool([*later, *_INSTRUMENT, *_EMIT_IR, optimised, "-o", instrumented], cwd)
            _edit(instrumented, add_hooks)
            run_tool([*later, "-c", instrumented, "-o", output], cwd)

    def runtime_sources(self) -> list[Path]:
        other_modes = set(RUNTIME.glob("modes/*.c")) - {RUNTIME / "modes" / "shadow.c"}
        shared = [path for path in super().runtime_sources() if path not in other_modes]
        return [*shared, *sorted(Path(__file__).with_name("runtime").glob("*.c"))]

    def link_flags(self) -> list[str]:
        return ["-fsanitize=memory", "-Wl,--wrap=getrandom,--wrap=getentropy,--wrap=arc4random"]


def _edit(path: Path, change: Callable[[str], str]) -> None:
    path.write_text(change(path.read_text("latin-1")), "latin-1")


@functools.cache
def why_unavailable(clang: Compiler) -> str | None:
    if clang.major < _OLDEST_CLANG:
        return f"msan needs Clang {_OLDEST_CLANG} or later"
    with tempfile.TemporaryDirectory() as scratch:
        source, program = Path(scratch, "probe.c"), Path(scratch, "probe")
        source.write_text("int main(void) { return 0; }\n")
        try:
            run_tool([clang.path, "-fsanitize=memory", source, "-o", program])
        except BuildError:
            return (
                f"{clang.name} has no MemorySanitizer runtime; "
                f"on Debian or Ubuntu, install libclang-rt-{clang.major}-dev"
            )
        try:
            run_tool(["env", "MSAN_OPTIONS=", program])
        except BuildError:
            return (
                f"the MemorySanitizer runtime of {clang.name} does not start; where "
                "vm.mmap_rnd_bits is above 28, run ctaudit under `setarch -R` or use a newer Clang"
            )
    return None
