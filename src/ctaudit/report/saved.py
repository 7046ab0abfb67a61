"""Reads back the results that `ctaudit check --json` saved."""

from pathlib import Path

import pydantic_core
from pydantic import ValidationError

from ctaudit.config import read_text
from ctaudit.errors import UsageError
from ctaudit.report.measurements import measured
from ctaudit.results import SCHEMA, Run


def read_run(path: Path) -> Run:
    try:
        document = pydantic_core.from_json(read_text(path))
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
    return run
