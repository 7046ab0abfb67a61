"""TOML files that must fit a model. A fault of syntax is told by its line, any other by its key."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic_core import ErrorDetails

from ctaudit.config.text import TOML_LIMIT, read_text
from ctaudit.model.errors import UsageError, unknown_name

Model = TypeVar("Model", bound=BaseModel)
_MOST_FAULTS = 10
# What word processors, Windows and JSON teach people to write, by how it looks in a line.
_HABITS = {
    "[\u2018\u2019\u201c\u201d\u201e]": "use straight quotes",
    "[\u00a0\u200b\ufeff]": "the line holds an invisible character, such as a no-break space",
    r",\s*\}": "TOML allows no comma before }",
    r'"[^"]*\\[^"\\]': "write paths with /, and other text with a backslash in 'single quotes'",
    r"=\s*(True|False|TRUE|FALSE)\b": "write true and false in lower case",
}


def one_of(what: str, choices: Iterable[str]) -> BeforeValidator:
    """Takes a name in any case, and suggests the right one for a wrong one."""
    known = [str(choice) for choice in choices]

    def normal(name: object) -> object:
        if not isinstance(name, str):
            return name
        if name.strip().lower() not in known:
            raise ValueError(unknown_name(what, name, known))
        return name.strip().lower()

    return BeforeValidator(normal)


def read_toml(path: Path, model: type[Model]) -> Model:
    text = read_text(path, TOML_LIMIT)
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}:{_explain_syntax(text, str(error))}") from None
    except (RecursionError, ValueError):
        raise UsageError(f"{path}: it is nested too deeply, or a number is too long") from None
    try:
        return model.model_validate(document)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and is the more useful to hear of.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    lines = [f"{path}: {_explain(model, f)}" for f in faults[:_MOST_FAULTS]]
    if len(faults) > _MOST_FAULTS:
        lines.append(f"and {len(faults) - _MOST_FAULTS} more")
    raise UsageError("\n".join(lines))


def _explain_syntax(text: str, message: str) -> str:
    lines = text.rstrip("\n").split("\n")
    cause, _, place = message.rpartition(" (at ")
    found = re.match(r"line (\d+)", place)
    number = min(int(found[1]), len(lines)) if found else len(lines)
    line = lines[number - 1][:1000]
    advice = next((f"; {hint}" for sign, hint in _HABITS.items() if re.search(sign, line)), "")
    return f"{number}: not TOML: {cause} (at {place.removeprefix(f'line {number}, ')}{advice}"


def _explain(model: type[BaseModel], fault: ErrorDetails) -> str:
    place = fault["loc"]
    if place == ("schema",):
        given = fault["input"]
        is_plain = isinstance(given, str) or (isinstance(given, int) and abs(given) < 1 << 64)
        return "this ctaudit reads schema 1" + (f", not {given!r}" if is_plain else "")
    cause = "it is empty" if fault["type"].endswith("too_short") else fault["msg"]
    if fault["type"] == "extra_forbidden":
        place, cause = place[:-1], unknown_name("key", str(place[-1]), _keys_at(model, place[:-1]))
    keys = "".join(f" (entry {key + 1})" if isinstance(key, int) else f".{key}" for key in place)
    return ": ".join(filter(None, (keys[1:], cause.removeprefix("Value error, "))))


def _keys_at(model: type[BaseModel], place: Sequence[str | int]) -> list[str]:
    """The keys of the table at this place. Only models, lists and dictionaries lie on the way."""
    table: Any = model
    for key in place:
        table = get_args(table)[-1] if get_args(table) else table.model_fields[key].annotation
    return [field.alias or name for name, field in table.model_fields.items()]
