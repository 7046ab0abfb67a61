"""Compiles the package's C inner loops on first use, and loads them from a cache."""

import ctypes
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from char2.errors import DesignError

# No -march=native: machines that share a home folder share the cache.
_FLAGS = ("-std=c11", "-O3", "-fPIC", "-shared")


@cache
def load(name: str) -> ctypes.CDLL:
    """Load `name`.c. Its functions run without the interpreter's lock."""
    source = Path(__file__).with_name(f"{name}.c")
    key = hashlib.sha256(repr((source.read_bytes(), _FLAGS, platform.machine())).encode())
    library = _cache_folder() / f"{name}-{key.hexdigest()[:16]}.so"
    try:
        return ctypes.CDLL(str(library))
    except OSError:
        pass  # absent or damaged
    try:
        _compile(source, library)
        return ctypes.CDLL(str(library))
    except OSError as error:
        raise DesignError(
            f"cannot build and load {library}: {error.strerror or error}; "
            "CHAR2_CACHE chooses the folder and CC the compiler"
        ) from None


def _cache_folder() -> Path:
    if chosen := os.environ.get("CHAR2_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "char2"


def _compiler() -> list[str]:
    try:
        chosen = shlex.split(os.environ.get("CC", ""))
    except ValueError as error:
        raise DesignError(f"cannot read CC: {error}") from None
    for command in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    missing = f"CC names {chosen[0]!r}, which was not found" if chosen else "none was found"
    raise DesignError(f"this command needs a C compiler, and {missing}; install one or set CC")


def _compile(source: Path, library: Path) -> None:
    command = _compiler()
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        built = Path(scratch) / library.name
        arguments = [*command, *_FLAGS, str(source), "-o", str(built)]
        result = subprocess.run(arguments, capture_output=True, text=True, errors="replace")
        if result.returncode:
            raise DesignError(f"{command[0]} failed on {source.name}\n{result.stderr}".rstrip())
        built.replace(library)
