"""Shows a native program an older CPU than this one, and finds out whether that can matter."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ctaudit.binary.address_space import SUPPORT_LIBRARY, Module
from ctaudit.binary.elf import Elf, read_elf
from ctaudit.isa.x86.cpuid import Cpuid, LevelCpuid
from ctaudit.isa.x86.disassembly import cpuid_sites, decode
from ctaudit.isa.x86.lacking import lacked_sites
from ctaudit.model.cpus import X86_LEVELS
from ctaudit.model.errors import ProgramError
from ctaudit.toolchain.c_library import library_functions
from ctaudit.toolchain.package import RUNTIME
from ctaudit.toolchain.program import Executable

_AUDITOR = RUNTIME / "auditor" / "auditor.so"
# The C library asks the CPU before anything can trap that, but has a setting that hides features.
_NOT_LIFTED = ("AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ", "AVX512CD", "RTM")
_AFTER_V2 = (*_NOT_LIFTED, "AVX", "AVX2", "FMA", "BMI1", "BMI2", "LZCNT", "MOVBE")
_HIDDEN = {
    "x86-64": (*_AFTER_V2, "SSSE3", "SSE4_1", "SSE4_2", "POPCNT"),
    "x86-64-v2": _AFTER_V2,
    "x86-64-v3": _NOT_LIFTED,
}
# By these, code asks the C library about the CPU, or loads more code that may ask.
_QUESTIONS = {"__x86_get_cpuid_feature_leaf", "__x86_get_cpu_features", "dlopen", "dlmopen"}
# By these, it may survive an instruction that the CPU lacks.
_PROBES = {"sigaction", "signal", "__sysv_signal", "sysv_signal", "bsd_signal", "sigset"}
_PROBES |= {"fork", "vfork"}
_COMMANDS = {"popen", "system", "execl", "execlp", "execv", "execvp", "posix_spawn", "posix_spawnp"}
_ASKING_COMMAND = re.compile(rb"lscpu|\b(cat|e?grep|awk|sed|head) [ -~]*/proc/cpuinfo")
# The dynamic linker looks in these only on a CPU that suits them.
_LIBRARY_FOLDERS = {"glibc-hwcaps", "haswell", "avx512_1"}
_CPUINFO = Path("/proc/cpuinfo")
# What each level adds to the flags there.
_FLAGS = {
    "x86-64": ("fpu", "tsc", "cx8", "cmov", "clflush", "mmx", "fxsr", "sse", "sse2", "lm"),
    "x86-64-v2": ("pni", "ssse3", "cx16", "sse4_1", "sse4_2", "popcnt", "lahf_lm"),
    "x86-64-v3": (
        *("pclmulqdq", "fma", "movbe", "aes", "xsave", "avx", "f16c", "rdrand", "abm"),
        *("fsgsbase", "bmi1", "avx2", "bmi2", "erms"),
    ),
}
# The runtime's functions that use a later CPU's instructions.
_OWN_USES = {
    "ctaudit_kept_state",
    "ctaudit_serve_xgetbv",
    "ctaudit_evict",
    "ctaudit_start_stepping",
}
# The runtime's functions that hold a cpuid or an xgetbv.
_OWN_QUESTIONS = frozenset(
    {"ctaudit_report_cpu", "ctaudit_kept_state", "ctaudit_find_pages", "ctaudit_serve_xgetbv"}
)
# The variables by which well-known libraries let their users override what the CPU says.
_OVERRIDES = (
    "OPENSSL_ia32cap",
    "OPENSSL_armcap",
    "GNUTLS_CPUID_OVERRIDE",
    "NETTLE_FAT_OVERRIDE",
    "BOTAN_CLEAR_CPUID",
)


def cpuid_of(cpu: str) -> Cpuid | None:
    return LevelCpuid(cpu) if cpu in X86_LEVELS else None


def with_settings(
    environment: Mapping[str, str], program: Executable, is_lifted: bool, posed: Cpuid | None
) -> dict[str, str]:
    settings = dict(environment)
    if hidden := _HIDDEN.get(program.cpu, _NOT_LIFTED * is_lifted):
        own = "glibc.cpu.hwcaps=" + ",".join(f"-{name}" for name in hidden)
        settings["GLIBC_TUNABLES"] = ":".join(filter(None, (own, settings.get("GLIBC_TUNABLES"))))
    if program.cpu in X86_LEVELS:
        settings["CTAUDIT_LEVEL"] = program.cpu
        _refuse_static_dispatch(read_elf(program.path))
    if posed:
        settings = {"LD_AUDIT": str(_AUDITOR), "CTAUDIT_POSED": str(program.path)} | settings
    return settings


def separate_auditor(modules: Iterable[Path], folder: Path) -> dict[str, str]:
    """The settings under which the auditor loads a copy of the C library, and not the same file.

    Valgrind reads each file's symbols once, so it would replace only the auditor's malloc.
    """
    for path in modules:
        if path.name == "libc.so.6":
            shutil.copy(path, folder)
    return {"LD_AUDIT": str(shutil.copy(_AUDITOR, folder))}


@contextlib.contextmanager
def listed_features(level: str) -> Iterator[dict[str, str]]:
    """The settings under which a program finds this level's CPU in /proc/cpuinfo."""
    shown = {flag for each in X86_LEVELS[: X86_LEVELS.index(level) + 1] for flag in _FLAGS[each]}

    def cut(line: re.Match[str]) -> str:
        return line[1] + " ".join(flag for flag in line[2].split() if flag in shown)

    text, cpu = re.sub(r"(?m)^(flags\s*: )(.*)", cut, _CPUINFO.read_text()), LevelCpuid(level)
    identity = {"vendor_id": cpu.vendor, "cpu family": cpu.family, "model": cpu.model}
    for key, value in (identity | {"model name": level}).items():
        text = re.sub(rf"(?m)^({key}\s*: ).*", rf"\g<1>{value}", text)
    with tempfile.NamedTemporaryFile("w", prefix="ctaudit-") as file:
        file.write(text)
        file.flush()
        yield {"CTAUDIT_REPLACED": _CPUINFO.name, "CTAUDIT_REPLACEMENT": file.name}


def may_read_list(modules: Iterable[Path]) -> bool:
    """Whether they name /proc/cpuinfo, or load more code that may."""
    own = map(read_elf, filter(is_posed, modules))
    return any(_names_list(elf) or _QUESTIONS & elf.undefined for elf in own)


def _names_list(elf: Elf) -> bool:
    """A compiler may cut the path into words, as operands of the code that stores it."""
    return elf.loads(b"cpuinfo") or elf.loads(b"/proc/cp")


def lacked_addresses(program: Executable, modules: Iterable[Module]) -> Iterator[int]:
    """Of the instructions that its level lacks, but for the runtime's and the C library's."""
    for module in (each for each in modules if is_posed(each.path)):
        elf = read_elf(module.path)
        has_library = elf.is_static() and "__libc_start_main" in elf.defined
        library = library_functions(program) if has_library else frozenset()
        for site in lacked_sites(elf, program.cpu):
            own = elf.function_at(site)
            if not own or not (own.name in _OWN_USES or (own.name, own.size) in library):
                yield module.base + site


def refuse_unposed(elf: Elf) -> None:
    """Raises an error for a module that may learn this machine's features in spite of the pose."""
    if _asks_others(elf):
        raise ProgramError(
            "the program may learn the CPU's features from a command or from sysfs, which cannot "
            "be shown another CPU; give --cpu host"
        )
    # Resolvers run before the runtime starts, when only cpuid and xgetbv are posed.
    may_probe = elf.undefined & _PROBES or _names_list(elf)
    if may_probe and (name := _busy_resolver(elf, "__cpu_indicator_init")):
        raise ProgramError(
            f"{name} chooses its code before the program can be shown another CPU; give --cpu host"
        )


def _asks_others(elf: Elf) -> bool:
    texts = (each.contents for each in elf.segments if elf.undefined & _COMMANDS)
    named = (text for text in texts if b"cpuinfo" in text or b"lscpu" in text)
    return any(map(_ASKING_COMMAND.search, named)) or elf.loads(b"cpu/modalias")


def _refuse_static_dispatch(elf: Elf) -> None:
    """No auditor is loaded into a static program."""
    if elf.is_static():
        asks_libc = (
            "__x86_get_cpuid_feature_leaf" in elf.defined and "code that uses <sys/platform/x86.h>"
        )
        if name := _busy_resolver(elf, "x86_get_cpu_features", "cpuid", "xgetbv") or asks_libc:
            raise ProgramError(
                f"{name} chooses its code before a static program can be shown another CPU; "
                "link dynamically, or give --cpu host"
            )


def _busy_resolver(elf: Elf, harmless: str, *mnemonics: str) -> str | None:
    """One that has such an instruction, or goes to a function whose name does not end so."""
    for start, size, name in elf.resolvers:
        for instruction in decode(elf.code_at(start, size), start):
            destination = instruction.destination() or 0
            jumps = "jmp" in instruction.mnemonic or destination
            leaves = instruction.is_call() or (jumps and not 0 <= destination - start < size)
            callee = leaves and elf.function_at(destination)
            is_harmless = callee and callee.name.endswith(harmless)
            if instruction.mnemonic in mnemonics or (leaves and not is_harmless):
                return name
    return None


def is_posed(path: Path) -> bool:
    """Whether a module's cpuid instructions are to be trapped."""
    return path.is_file() and not SUPPORT_LIBRARY.match(path.name)


def may_dispatch(modules: Iterable[Path]) -> bool:
    """Whether any code but the C library's and the runtime's can learn what the CPU has."""
    for path in filter(is_posed, modules):
        elf = read_elf(path)
        if _LIBRARY_FOLDERS & {*path.parts} or (_QUESTIONS | _PROBES) & elf.undefined:
            return True
        if cpuid_sites(elf, _OWN_QUESTIONS) or _names_list(elf) or _asks_others(elf):
            return True
    return False


def overrides(modules: Iterable[Path]) -> list[str]:
    """The settings in the environment that change what this code takes the CPU to have."""
    present = [name for name in _OVERRIDES if name in os.environ]
    own = [read_elf(path) for path in modules if present and is_posed(path)]
    return [f"{n}={os.environ[n]}" for n in present if any(elf.loads(n.encode()) for elf in own)]
