"""A store of build products, keyed by content.

An entry lists the files that its maker read, with their hashes. It is used only while all of them
are unchanged and no new file would be found ahead of one of them.
"""

import contextlib
import hashlib
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ctaudit.errors import UsageError

Maker = Callable[[Path], Sequence[Path]]
"""Writes the product to the given path, and returns the files that it read."""


def default_folder() -> Path:
    if chosen := os.environ.get("CTAUDIT_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ctaudit"


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:32]


class Cache:
    """Remembers hashes and listings, so one instance serves one run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._started = time.time_ns()
        self._hashes: dict[str, str | None] = {}
        self._listings: dict[str, frozenset[str]] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"cannot make the cache folder {folder}: {error.strerror}; set CTAUDIT_CACHE"
            ) from None

    def file_hash(self, path: str | Path) -> str | None:
        name = str(path)
        if name not in self._hashes:
            self._hashes[name] = hash_file(name)
        return self._hashes[name]

    def changed_meanwhile(self, names: Iterable[str]) -> bool:
        """Whether a file was written during this run, so that its hash may not be of what was read.

        The cache's own files are filed by hash, and cannot change.
        """
        own = f"{self.folder}/"
        return any(_last_change(n) > self._started for n in names if not n.startswith(own))

    def fetch(self, key: object, name: str, search: Sequence[Path], make: Maker) -> Path:
        """The product called `name` for this key. `search` is where the maker looks for files."""
        entry = self.folder / digest_of([key, name])
        if product := self._valid_product(entry, name, search):
            return product
        entry.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry) as scratch:
            made, manifest = Path(scratch, "product", name), Path(scratch, "manifest.json")
            made.parent.mkdir()
            inputs = sorted({str(path) for path in make(made)})
            # Products are filed by hash, so that a run never replaces one that another is using.
            product = entry / str(hash_file(made)) / name
            product.parent.mkdir(exist_ok=True)
            made.replace(product)
            rivals = self._rivals(inputs, search)
            state = self._state(inputs, rivals)
            if not self.changed_meanwhile(inputs + rivals):
                manifest.write_text(json.dumps([product.parent.name, inputs, state]))
                manifest.replace(entry / manifest.name)
        self._hashes[str(product)] = product.parent.name
        return product

    def _valid_product(self, entry: Path, name: str, search: Sequence[Path]) -> Path | None:
        try:
            content, inputs, state = json.loads((entry / "manifest.json").read_text())
            product: Path = entry / content / name
            is_current = state == self._state(inputs, self._rivals(inputs, search))
            if is_current and self.file_hash(product) == content:
                return product
        except (OSError, ValueError, TypeError, AttributeError):
            pass  # A damaged entry is made again.
        return None

    def _state(self, inputs: list[str], rivals: list[str]) -> str:
        return digest_of([[self.file_hash(name) for name in inputs], rivals])

    def _rivals(self, inputs: list[str], search: Sequence[Path]) -> list[str]:
        """The files that could be found in the place of an input."""
        parts = (name.split("/") for name in inputs)
        tails = [path[-n:] for path in parts for n in range(1, min(len(path), 5))]
        folders = {str(folder) for folder in search}
        folders |= {name.rpartition("/")[0] for name in inputs if not self._is_fixed(name)}
        rivals = []
        for folder in sorted(folders):
            listing = self._listing(folder)
            # Any new header or library can change what __has_include or -l finds.
            rivals += [f"{folder}/{n}" for n in sorted(listing) if n.endswith((".h", ".a", ".so"))]
            named = ("/".join([folder, *tail]) for tail in tails if tail[0] in listing)
            rivals += [name for name in named if os.access(name, os.F_OK)]
        return rivals

    def _is_fixed(self, name: str) -> bool:
        return name.startswith(("/usr/", "/lib", str(self.folder)))

    def _listing(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = frozenset(path.name for path in Path(folder).iterdir())
            except OSError:
                self._listings[folder] = frozenset()
        return self._listings[folder]


def _last_change(name: str) -> int:
    """A file that is missing may have gone when its folder last changed."""
    path = Path(name)
    for each in (path, path.parent):
        with contextlib.suppress(OSError):
            return max(each.stat().st_ctime_ns, each.lstat().st_ctime_ns)
    return 0


def hash_file(path: str | Path) -> str | None:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
