"""Text files as editors on any system save them, up to a limit for each kind."""

import json
import os
import select
import shlex
from pathlib import Path

from ctaudit.model.errors import UsageError

# In MiB.
TOML_LIMIT = 16
FLAGS_LIMIT = 16
COMMANDS_LIMIT = 512
RESULTS_LIMIT = 1024

_SECONDS_FOR_A_WRITER = 2


def read_text(path: Path, limit: int) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark. Lines end in a line feed."""
    try:
        data = _read_bytes(path, limit)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"cannot read {str(path)!r}: no file can have this name") from None
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: this is not UTF-8 text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_flags(path: Path) -> list[str]:
    """The words of a compiler's response file."""
    try:
        return shlex.split(read_text(path, FLAGS_LIMIT))
    except ValueError as error:
        raise UsageError(f"cannot read the flags in {path}: {error}") from None


def _read_bytes(path: Path, limit: int) -> bytes:
    if (path.is_char_device() or path.is_block_device()) and not path.samefile(os.devnull):
        raise UsageError(f"cannot read {path}: it is a device, not a file")
    most, size = limit << 20, path.stat().st_size
    # A plain open waits for ever on a pipe that has no writer.
    with open(path, "rb", opener=lambda name, how: os.open(name, how | os.O_NONBLOCK)) as file:
        select.select([file], [], [], _SECONDS_FOR_A_WRITER)
        os.set_blocking(file.fileno(), True)
        if size > most or len(data := file.read(most + 1)) > most:
            raise UsageError(f"{path} is over {limit} MiB, the limit for this kind of file")
    if not data and path.is_fifo():
        raise UsageError(f"cannot read {path}: nothing was written to this pipe")
    return data
