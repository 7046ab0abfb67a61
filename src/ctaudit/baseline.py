"""Findings that a project has accepted, each with its reason."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from ctaudit.errors import UsageError
from ctaudit.patterns import Patterns, matches
from ctaudit.reading.text import TOML_LIMIT, read_text
from ctaudit.reading.toml import one_of, read_toml
from ctaudit.results import Acceptance, Finding, Kind, Result

FILE_NAME = "ctaudit-baseline.toml"
Standing = Literal["public", "known-leak"]
# Kind, function, source, object and offset: what stays the same when lines move.
_Identity = tuple[Kind, str | None, str | None, str | None, int | None]
_TOKEN = re.compile(r"""//.*|/\*.*?(?:\*/|$)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S)""")


class _Entry(Acceptance):
    model_config = ConfigDict(extra="forbid")

    kind: Annotated[Kind, one_of("kind", Kind)]
    count: int = Field(default=1, ge=1, le=1 << 64)
    status: Annotated[Standing, one_of("status", get_args(Standing))]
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
    entries = read_toml(path, _File).accept
    return [Acceptance(**entry.model_dump()) for entry in entries]


class Baseline:
    def __init__(self, entries: Sequence[Acceptance]) -> None:
        self._by_place: dict[_Identity, list[Acceptance]] = defaultdict(list)
        for entry in entries:
            self._by_place[_identity(entry.model_dump())].append(entry)
        self._targets = {
            place: Patterns(entry.target for entry in own) for place, own in self._by_place.items()
        }

    def apply(self, result: Result) -> None:
        """An entry accepts none of its lines if more leak than it counts, or other secrets do."""
        for findings in _by_identity(result):
            fitting = self._fitting(_identity(_describe(findings[0])), result.target)
            lines, secrets = _lines(findings), _secrets(findings)
            entry = next((each for each in fitting if _allows(each, lines, secrets)), None)
            for finding in findings:
                finding.accepted = entry
        found = result.findings()
        result.accepted = bool(found) and all(finding.accepted for finding in found)

    def _fitting(self, place: _Identity, target: str | None) -> list[Acceptance]:
        if not target or place not in self._targets:
            return []
        return [self._by_place[place][number] for number in self._targets[place].matching(target)]


def propose(
    results: Sequence[Result], targets: str, status: Standing, reason: str
) -> list[Acceptance]:
    """The entries that would accept what now fails in the targets that match a pattern."""
    failing: dict[_Identity, dict[str, list[list[Finding]]]] = defaultdict(dict)
    for result in (r for r in results if not r.control and matches(r.target or "", targets)):
        for findings in (f for f in _by_identity(result) if not f[0].accepted):
            by_target = failing[_identity(_describe(findings[0]))]
            by_target.setdefault(str(result.target), []).append(findings)
    families: dict[str, set[str]] = defaultdict(set)
    for name in (str(result.target) for result in results):
        families[name.partition("/")[0]].add(name)
    entries = []
    for by_target in failing.values():
        shared: dict[str, list[list[Finding]]] = defaultdict(list)
        for target, groups in by_target.items():
            stem = target.partition("/")[0]
            # The lengths of a CT_TARGET_EACH share an entry, unless one of them is sound.
            is_whole = len(families[stem]) > 1 and by_target.keys() >= families[stem]
            shared[stem if is_whole else target] += groups
        entries += [
            Acceptance(
                target=re.sub(r"[*?[]", r"[\g<0>]", target),
                count=max(map(_lines, groups)),
                secrets=tuple(sorted(set().union(*map(_secrets, groups)))) or None,
                status=status,
                reason=reason,
                **_describe(groups[0][0]),
            )
            for target, groups in shared.items()
        ]
    return entries


def extend(path: Path, entries: Sequence[Acceptance]) -> tuple[str, list[Acceptance]]:
    """The baseline's text, comments and all, with the entries that it lacks; and those entries."""
    text, old = (read_text(path, TOML_LIMIT), load(path)) if path.exists() else ("schema = 1", [])
    present: dict[object, list[Acceptance]] = defaultdict(list)
    for entry in old:
        present[_subject(entry)].append(entry)
    added = [
        new
        for new in entries
        if not any(_allows(each, new.count, new.secrets or ()) for each in present[_subject(new)])
    ]
    tables = (tomli_w.dumps(new.model_dump(mode="json", exclude_defaults=True)) for new in added)
    text = text.rstrip() + "\n" + "".join(f"\n[[accept]]\n{table}" for table in tables)
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise UsageError(f"{path}: to add entries, write each one as an [[accept]] table") from None
    return text, added


def _subject(entry: Acceptance) -> tuple[str, _Identity]:
    return entry.target, _identity(entry.model_dump())


def _allows(entry: Acceptance, lines: int, secrets: Iterable[str]) -> bool:
    return lines <= entry.count and (entry.secrets is None or {*secrets} <= {*entry.secrets})


def _secrets(findings: Sequence[Finding]) -> set[str]:
    return {name for finding in findings for name in finding.secrets}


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
