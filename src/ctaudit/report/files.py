"""Writes reports whole or not at all, and reads results back."""

import os
from collections.abc import Iterable
from pathlib import Path

import pydantic_core
from pydantic import ValidationError

from ctaudit.config import read_text
from ctaudit.errors import UsageError
from ctaudit.report.measurements import measured
from ctaudit.results import SCHEMA, Run


def prepare_all(paths: Iterable[Path]) -> None:
    taken: set[Path] = set()
    for path in paths:
        prepare(path)
        if path.resolve() in taken:
            raise UsageError(f"two reports would be written to {path}")
        taken.add(path.resolve())


def prepare(path: Path) -> None:
    """Fails before the run, not after it, if the report could not be written."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    if path.is_dir():
        raise UsageError(f"cannot write {path}: it is a folder")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: permission denied")


def write(path: Path, content: str | bytes) -> None:
    # A pipe or a device, such as /dev/stdout, cannot be replaced.
    direct = path.is_symlink() or (path.exists() and not path.is_file())
    draft = path if direct else path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        if not direct:
            draft.replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


def read_run(path: Path) -> Run:
    try:
        document = pydantic_core.from_json(read_text(path))
    except ValueError as error:
        raise UsageError(f"{path}: not JSON: {error}") from None
    schema = document.get("schema") if isinstance(document, dict) else None
    if type(schema) is int and schema > SCHEMA:
        raise UsageError(
            f"{path}: its schema is {schema}, and this ctaudit reads {SCHEMA}; upgrade ctaudit"
        )
    if schema is True or schema != SCHEMA or "results" not in document:
        raise UsageError(f"{path}: not ctaudit results, as `ctaudit check --json` writes them")
    where: tuple[str | int, ...] = ()
    try:
        run = Run.model_validate(document)
        for number, result in enumerate(run.results):
            for index, check in enumerate(result.checks):
                where = "results", number, "checks", index, "measurements"
                measured(check)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, (*where, *first["loc"])))
        raise UsageError(f"{path}: {key}: {first['msg']}") from None
    return run
