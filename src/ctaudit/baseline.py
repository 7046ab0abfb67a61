"""Findings that a project has accepted, each with its reason."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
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
    """An entry accepts none of its lines if more of them leak than it counts, or other secrets."""
    own = [entry for entry in entries if result.target and matches(result.target, entry.target)]
    if not own:
        return
    for findings in _by_identity(result):
        wanted = _identity(_describe(findings[0]))
        fitting = (e for e in own if _identity(e.model_dump()) == wanted)
        entry = next((e for e in fitting if _allows(e, _lines(findings), _secrets(findings))), None)
        for finding in findings:
            finding.accepted = entry
    found = result.findings()
    result.accepted = bool(found) and all(finding.accepted for finding in found)


def propose(
    results: Sequence[Result], targets: str, status: Standing, reason: str
) -> list[Acceptance]:
    """The entries that would accept what now fails in the targets that match a pattern."""
    failing: dict[_Identity, dict[str, list[list[Finding]]]] = defaultdict(dict)
    for result in (r for r in results if not r.control and matches(r.target or "", targets)):
        for findings in (f for f in _by_identity(result) if not f[0].accepted):
            by_target = failing[_identity(_describe(findings[0]))]
            by_target.setdefault(str(result.target), []).append(findings)
    names = {str(result.target) for result in results}
    entries = []
    for by_target in failing.values():
        shared: dict[str, list[list[Finding]]] = defaultdict(list)
        for target, groups in by_target.items():
            shared[_widest_name(target, names, {*by_target})] += groups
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


def _widest_name(target: str, names: set[str], failing: set[str]) -> str:
    """The lengths of a CT_TARGET_EACH share an entry, unless it would cover one that is sound."""
    stem = target.partition("/")[0]
    family = {name for name in names if name.partition("/")[0] == stem}
    return stem if len(family) > 1 and family <= failing else target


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
    return is_same_place and old.target == new.target and _allows(old, new.count, new.secrets or ())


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
