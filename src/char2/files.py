"""Reads a file or standard input as text, however it was saved."""

import json
import sys
from pathlib import Path

from char2.errors import DesignError

MAX_BYTES = 4 << 20


def name_of(source: str) -> str:
    return "standard input" if source == "-" else source


def read_text(source: str, advice: str = "") -> str:
    """`-` is standard input. The advice is for a file that cannot be opened."""
    try:
        with sys.stdin.buffer if source == "-" else Path(source).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DesignError(f"cannot read {source}: {error.strerror}{advice}") from None
    if len(data) > MAX_BYTES:
        raise DesignError(f"{name_of(source)} is over the limit of {MAX_BYTES >> 20} MiB")
    if data.startswith(b"PK\x03\x04"):
        raise DesignError(f"{name_of(source)} is a workbook or an archive; save it as CSV or text")
    # Only comments can hold other than ASCII, but for the no-break space of legacy encodings.
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        return data.removeprefix(b"\xef\xbb\xbf").decode("latin-1")
