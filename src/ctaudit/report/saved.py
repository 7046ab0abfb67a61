"""Reads back the results that `ctaudit check --json` saved."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pydantic_core
from pydantic import BaseModel, ValidationError

from ctaudit.config.text import RESULTS_LIMIT, read_text
from ctaudit.model.demangling import demangle
from ctaudit.model.errors import UsageError, is_slip
from ctaudit.model.results import PASSES, SCHEMA, Check, Result, Run, Verdict
from ctaudit.report.measurements import measured


def read_run(path: Path) -> Run:
    try:
        document = pydantic_core.from_json(read_text(path, RESULTS_LIMIT))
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
    if fault := next(_damage(run, document), None):
        raise UsageError(f"{path}: {fault}")
    for result in run.results:
        demangle(result)
    return run


def _damage(run: Run, document: dict[str, Any]) -> Iterator[str]:
    """What an edit or a filter did that could turn a failed run into a pass."""
    yield from _misspelt(Run, document, "")
    if run.shard and run.shard.number > run.shard.count:
        yield f"shard: there is no shard {run.shard.number} of {run.shard.count}"
    for number, (result, fields) in enumerate(zip(run.results, document["results"], strict=True)):
        where = f"results.{number}"
        yield from _misspelt(Result, fields, f"{where}: ")
        for index, check in enumerate(fields.get("checks", ())):
            yield from _misspelt(Check, check, f"{where}.checks.{index}: ")
        given = {check.verdict for check in result.checks if not check.settled_by}
        given -= {Verdict.SKIPPED, Verdict.ERROR}
        if result.verdict in PASSES and not (given and given.issubset(PASSES)):
            yield f"{where}: its checks do not bear out the verdict '{result.verdict}'"
        if result.accepted and {bool(found.accepted) for found in result.findings()} != {True}:
            yield f"{where}: it is marked as accepted, but its findings are not"
        if result.control and "controls" not in document:
            yield f"{where}: it is a control, but the list of `controls` is missing"


def _misspelt(model: type[BaseModel], fields: dict[str, Any], where: str) -> Iterator[str]:
    """Later versions may add keys, but never in place of one that is nearly the same."""
    known = _keys(model)
    for key in sorted(fields.keys() - known):
        for absent in sorted(known - fields.keys()):
            if is_slip(key, absent):
                yield f"{where}unknown key '{key}'; did you mean '{absent}'?"


@cache
def _keys(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(f.alias or name for name, f in model.model_fields.items() if not f.exclude)
