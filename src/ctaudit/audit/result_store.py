"""A file of the cache that holds something for each of several names.

Each line is one batch of entries behind its checksum. Writers only append, so two runs lose nothing
of each other's, and a line that is torn or damaged costs only its own entries.
"""

import contextlib
import functools
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")


class ResultStore(Generic[T]):
    def __init__(self, path: Path, entry: type[T]) -> None:
        self._path, self._adapter = path, _adapter(cast(Any, entry))

    def read(self) -> dict[str, T]:
        entries: dict[str, T] = {}
        with contextlib.suppress(OSError):
            for line in self._path.read_bytes().split(b"\n"):
                checksum, _, batch = line.partition(b" ")
                if checksum == self._checksum(batch):
                    with contextlib.suppress(ValidationError):
                        entries |= self._adapter.validate_json(batch)
        return entries

    def add(self, entries: Mapping[str, T]) -> None:
        """A write that fails only costs a later run its time."""
        if not entries:
            return
        batch = self._adapter.dump_json(dict(entries))
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab", buffering=0) as file:
                file.write(b"\n" + self._checksum(batch) + b" " + batch)

    def _checksum(self, batch: bytes) -> bytes:
        """It covers the file's name, so that no line counts in another file."""
        return hashlib.sha256(os.fsencode(self._path.name) + batch).hexdigest().encode()


@functools.cache
def _adapter(entry: Any) -> TypeAdapter[dict[str, Any]]:
    return TypeAdapter(dict[str, entry])
