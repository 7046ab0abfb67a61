"""Text files as editors on any system save them, up to a limit for each kind."""

import json
import os
import select
import shlex
import stat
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
    most = limit << 20
    # A plain open waits for ever on a pipe that has no writer.
    with open(path, "rb", opener=lambda name, how: os.open(name, how | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        is_pipe = stat.S_ISFIFO(status.st_mode)
        if is_pipe:
            select.select([file], [], [], _SECONDS_FOR_A_WRITER)
        elif not stat.S_ISREG(status.st_mode) and not path.samefile(os.devnull):
            raise UsageError(f"cannot read {path}: it is a device, not a file")
        os.set_blocking(file.fileno(), True)
        chunks, size = [], 0
        while max(size, status.st_size) <= most and (chunk := file.read(1 << 20)):
            chunks.append(chunk)
            size += len(chunk)
    if max(size, status.st_size) > most:
        raise UsageError(f"{path} is over {limit} MiB, the limit for this kind of file")
    if is_pipe and not size:
        raise UsageError(f"cannot read {path}: nothing was written to this pipe")
    return b"".join(chunks)
