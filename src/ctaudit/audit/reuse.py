"""Answers from earlier runs, filed under everything that could change them."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from ctaudit.audit.provenance import cpu_fact
from ctaudit.config import Options
from ctaudit.engines import Engine
from ctaudit.machine.native import Rehearsal, Survey
from ctaudit.results import Check, Declassification, Verdict
from ctaudit.toolchain.build import PACKAGE
from ctaudit.toolchain.cache import Cache, digest_of
from ctaudit.toolchain.compilers import tool_identity
from ctaudit.toolchain.elf import read_elf

T = TypeVar("T")
_LIBRARIES = ("pyvex", "archinfo", "bitwuzla", "capstone", "numpy", "pyelftools")
_LASTING = (Verdict.LEAK, Verdict.DIFFERS, Verdict.PROVED, Verdict.CLEAN, Verdict.SKIPPED)
# The shell sets it to the command's own path, and so short a name is in every binary.
_LAST_COMMAND = "_"
_LOADER_PREFIXES = ("LD_", "GLIBC_", "MALLOC_", "VALGRIND_")


class Answer(BaseModel):
    check: Check
    # A check leaves these two out of its JSON.
    executed: dict[str, list[tuple[int, int]]]
    declassified: list[Declassification]
    exhaustive: bool

    @staticmethod
    def lasts(check: Check) -> bool:
        return check.verdict in _LASTING


class Shelf(Generic[T]):
    """One file of the cache, which holds something for each of several names."""

    def __init__(self, path: Path, adapter: TypeAdapter[dict[str, T]]) -> None:
        self._path, self._adapter = path, adapter

    def read(self) -> dict[str, T]:
        try:
            return self._adapter.validate_json(self._path.read_bytes())
        except (OSError, ValidationError):
            return {}

    def add(self, entries: Mapping[str, T]) -> None:
        """A write that fails, or that another run overtakes, only costs a later run its time."""
        if not entries:
            return
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._path.parent, delete=False) as draft:
                draft.write(self._adapter.dump_json({**self.read(), **entries}))
            Path(draft.name).replace(self._path)


class Reuse:
    def __init__(self, cache: Cache, options: Options) -> None:
        self._cache = cache
        code = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".c", ".h"))
        self._salt = digest_of(
            [
                [cache.file_hash(path) for path in code],
                [metadata.version(name) for name in _LIBRARIES],
                tool_identity("addr2line"),
                [cpu_fact("model name"), cpu_fact("flags")],
                [options.timeout, options.seed, options.inputs, options.budget],
            ]
        )
        self._search = Shelf(self._file(sorted(os.environ)), _adapter(list[str]))
        self._variable_names = self._search.read()

    def rehearsals(self, survey: Survey) -> Shelf[Rehearsal]:
        return Shelf(self._path([survey]), _adapter(Rehearsal))

    def answers(self, engine: type[Engine], plain: Survey, own: Survey) -> Shelf[Answer]:
        tools = [tool_identity(name) for name in engine.tools]
        return Shelf(self._path([plain, own], engine.name, tools), _adapter(Answer))

    def _path(self, surveys: Iterable[Survey], *more: object) -> Path:
        programs = [
            [
                survey.program.folder,
                survey.cpu_features,
                [(path, self._cache.file_hash(path)) for path in survey.modules],
                [self._variables(path) for path in survey.modules],
            ]
            for survey in surveys
        ]
        return self._file([programs, more])

    def _file(self, key: object) -> Path:
        return self._cache.folder / "results" / digest_of([self._salt, key])

    def _variables(self, module: Path) -> list[tuple[str, str]]:
        """The part of the environment that this code can ask for, such as OPENSSL_ia32cap."""
        content = str(self._cache.file_hash(module))
        if content not in self._variable_names:
            self._variable_names[content] = [
                name
                for name in sorted(os.environ.keys() - {_LAST_COMMAND})
                if name.startswith(_LOADER_PREFIXES)
                or read_elf(module).loads(os.fsencode(name) + b"\0")
            ]
            self._search.add({content: self._variable_names[content]})
        return [(name, os.environ[name]) for name in self._variable_names[content]]


@functools.cache
def _adapter(entry: Any) -> TypeAdapter[dict[str, Any]]:
    return TypeAdapter(dict[str, entry])
