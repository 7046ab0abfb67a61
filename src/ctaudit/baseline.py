"""Findings that a project has accepted, each with its reason."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from ctaudit.config import matches, read_model, read_text
from ctaudit.errors import UsageError
from ctaudit.results import Acceptance, Finding, Kind, Result

FILE_NAME = "ctaudit-baseline.toml"
Standing = Literal["public", "known-leak"]
# Kind, function, source, object and offset: what stays the same when lines move.
_Identity = tuple[Kind, str | None, str | None, str | None, int | None]
_TOKEN = re.compile(r"""//.*|/\*.*?(?:\*/|$)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S)""")


class _Entry(Acceptance):
    model_config = ConfigDict(extra="forbid")

    count: int = Field(default=1, ge=1)
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.source is None) == (self.offset is None):
            raise ValueError("give either the `source` line or, if there is none, the `offset`")
        return self


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = Field(default=1, alias="schema")
    accept: list[_Entry] = []


def load(path: Path) -> list[Acceptance]:
    entries = read_model(path, _File, _Entry.model_fields).accept
    return [Acceptance(**entry.model_dump()) for entry in entries]


def apply(result: Result, entries: Sequence[Acceptance]) -> None:
    """An entry accepts none of its lines if more of them leak than it counts."""
    own = [entry for entry in entries if result.target and matches(result.target, entry.target)]
    if not own:
        return
    for findings in _by_identity(result):
        wanted = _identity(_describe(findings[0]))
        fitting = (e for e in own if _identity(e.model_dump()) == wanted)
        entry = next((e for e in fitting if _lines(findings) <= e.count), None)
        for finding in findings:
            finding.accepted = entry
    found = result.findings()
    result.accepted = bool(found) and all(finding.accepted for finding in found)


def propose(results: Sequence[Result], status: Standing, reason: str) -> list[Acceptance]:
    """The entries that would accept what now fails in these results."""
    entries: dict[tuple[str, _Identity], Acceptance] = {}
    for result in (r for r in results if not r.control):
        # The lengths of a CT_TARGET_EACH share an entry.
        target = re.sub(r"[*?[]", r"[\g<0>]", str(result.target).partition("/")[0])
        for findings in (f for f in _by_identity(result) if not f[0].accepted):
            place = _describe(findings[0])
            key = target, _identity(place)
            count = max(_lines(findings), entries[key].count if key in entries else 1)
            entries[key] = Acceptance(
                target=target, count=count, status=status, reason=reason, **place
            )
    return list(entries.values())


def extend(path: Path, entries: Sequence[Acceptance]) -> tuple[str, list[Acceptance]]:
    """The baseline's text, comments and all, with the entries that it lacks; and those entries."""
    text, present = (read_text(path), load(path)) if path.exists() else ("schema = 1\n", [])
    added = [entry for entry in entries if not any(_covers(old, entry) for old in present)]
    for entry in added:
        table = entry.model_dump(mode="json", exclude_defaults=True)
        text = f"{text.rstrip()}\n\n[[accept]]\n{tomli_w.dumps(table)}"
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise UsageError(f"{path}: to add entries, write each one as an [[accept]] table") from None
    return text, added


def _covers(old: Acceptance, new: Acceptance) -> bool:
    is_same_place = _identity(old.model_dump()) == _identity(new.model_dump())
    return is_same_place and old.target == new.target and old.count >= new.count


def _by_identity(result: Result) -> list[list[Finding]]:
    groups: dict[_Identity, list[Finding]] = defaultdict(list)
    for finding in result.findings():
        place = _describe(finding)
        if "source" in place or place["offset"] is not None:
            groups[_identity(place)].append(finding)
    return list(groups.values())


def _lines(findings: Sequence[Finding]) -> int:
    return len({finding.place() for finding in findings})


def _describe(finding: Finding) -> dict[str, Any]:
    place: dict[str, Any] = {"kind": finding.kind, "function": finding.function}
    if finding.source:
        return {**place, "source": finding.source}
    if finding.function and finding.function_offset is not None:
        return {**place, "offset": finding.function_offset}
    return {"kind": finding.kind, "object": finding.object, "offset": finding.offset}


def _identity(place: dict[str, Any]) -> _Identity:
    function, source = place.get("function"), place.get("source")
    # Neither spacing nor comments matter.
    tokens = source and " ".join(filter(None, _TOKEN.findall(source)))
    unnamed_in = None if function or source else place.get("object")
    return place["kind"], function, tokens, unnamed_in, place.get("offset")
