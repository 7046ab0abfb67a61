"""Writes reports whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path

from ctaudit.model.errors import UsageError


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
    direct, final = _is_stream(path), path.resolve()
    draft = path if direct else final.with_name(f".ctaudit.{os.getpid()}")
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        if not direct:
            draft.replace(final)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not direct:
            draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """A pipe or a device cannot be replaced, nor may the file that /dev/stdout leads to."""
    if path.exists() and not path.is_file():
        return True
    while path.is_symlink() and path.exists():
        if path.parent.resolve().is_relative_to("/proc"):
            return True
        path = path.parent / path.readlink()
    return False
