"""What to check: suites, from the command line or from ctaudit.toml."""

import codecs
import glob
import re
import shlex
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from ctaudit.errors import UsageError, unknown_name
from ctaudit.results import Kind

Model = TypeVar("Model", bound=BaseModel)
FILE_NAME = "ctaudit.toml"
LEVELS = ("O0", "O1", "O2", "O3", "Os", "Oz", "Og", "Ofast")


class Leakage(StrEnum):
    """What a simulated write gives away: the weight of its value, or of the bits that it flips."""

    VALUE = "value"
    TRANSITION = "transition"


@dataclass(frozen=True)
class PowerTest:
    # The highest order; the lower ones are tested first.
    order: int = 1
    models: tuple[Leakage, ...] = tuple(Leakage)
    # In each class. None leaves it to the order and the length of the trace.
    traces: int | None = None


@dataclass(frozen=True)
class Options:
    """How hard the engines look."""

    timeout: float = 20.0
    seed: int = 1
    inputs: int = 8
    # Multiplies each budget of the provers.
    budget: float = 1.0
    # In GiB, for any one process.
    memory: float = 8.0
    # The targets in which every leak must be listed, as patterns.
    exhaustive: tuple[str, ...] = ()
    # Each suite has its own.
    power: PowerTest = PowerTest()

    def is_exhaustive(self, target: str) -> bool:
        return any(matches(target, pattern) for pattern in self.exhaustive)


def split_names(value: Any) -> Any:
    """Accepts "a,b" and ["a", "b,c"] as well as a plain list."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        return value
    return list(dict.fromkeys(n.strip() for item in items for n in item.split(",") if n.strip()))


def normal_levels(names: list[str]) -> list[str]:
    levels = ["O" + name.lstrip("-").lower().removeprefix("o") for name in names]
    for name, level in zip(names, levels, strict=True):
        if level not in LEVELS:
            raise ValueError(unknown_name("optimisation level", name, LEVELS))
    return list(dict.fromkeys(levels))


def known_models(names: list[str]) -> list[str]:
    choices = [*Leakage, "both"]
    for name in names:
        if name.lower() not in choices:
            raise ValueError(unknown_name("leakage model", name, choices))
    return [name.lower() for name in names]


def matches(name: str, pattern: str) -> bool:
    """NAME also stands for every NAME/PART, such as the targets of a CT_TARGET_EACH."""
    return fnmatchcase(name, pattern) or fnmatchcase(name.partition("/")[0], pattern)


Names = Annotated[list[str], BeforeValidator(split_names), Field(min_length=1)]
Levels = Annotated[Names, AfterValidator(normal_levels)]
Flags = Annotated[list[str], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)]
Paths = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Control(_Table):
    """Targets that leak on purpose. Each named engine must find the leak in each named build."""

    target: Names
    kind: Kind
    engines: Names
    builds: Names = ["*"]


class Selection(_Table):
    """The part of a suite that a tier or the command line may replace."""

    engines: Names | None = None
    cc: Names | None = None
    opt: Levels | None = None
    targets: Names | None = None
    enabled: bool | None = None
    order: Annotated[int, Field(ge=1, le=3, strict=True)] | None = None
    model: Annotated[Names, AfterValidator(known_models)] | None = None
    traces: Annotated[int, Field(ge=1000, le=10**9, strict=True)] | None = None

    def tunes_power(self) -> bool:
        return bool(self.order or self.model or self.traces)

    def power_test(self) -> PowerTest:
        usual, names = PowerTest(), self.model or ["both"]
        models = tuple(model for model in Leakage if model in names or "both" in names)
        return PowerTest(self.order or usual.order, models, self.traces)


class Suite(Selection):
    files: Paths = []
    calls: Paths = []
    binaries: Paths = []
    compile_commands: str | None = None
    pkg_config: Annotated[list[str], BeforeValidator(split_names)] = []
    flags: Flags = []
    flag_sets: dict[str, Flags] = {}
    control: list[Control] = []
    tier: dict[str, Selection] = {}

    @model_validator(mode="after")
    def _has_subject(self) -> Self:
        if not (self.files or self.calls or self.binaries):
            raise ValueError("name the `files`, `calls` or `binaries` to check")
        return self

    def with_flags(self, flags: list[str], packages: list[str], database: Path | None) -> "Suite":
        return self.model_copy(
            update={
                "flags": self.flags + flags,
                "pkg_config": self.pkg_config + packages,
                "compile_commands": str(database.absolute()) if database else self.compile_commands,
            }
        )

    def narrowed(self, selection: Selection) -> "Suite":
        return self.model_copy(update=selection.model_dump(exclude_none=True))


class Configuration(_Table):
    format: Literal[1] = Field(default=1, alias="schema")
    baseline: str | None = None
    suite: Annotated[dict[str, Suite], Field(min_length=1)]


def load_suites(
    path: Path, patterns: list[str] | None = None, tier: str | None = None
) -> dict[str, Suite]:
    """The suites that a run covers, each with its tier applied and its file patterns expanded."""
    suites = load(path).suite
    tiers = {name for suite in suites.values() for name in suite.tier}
    if tier and tier not in tiers:
        raise UsageError(unknown_name("tier", tier, tiers))
    for pattern in patterns or ():
        if not any(matches(name, pattern) for name in suites):
            raise UsageError(unknown_name("suite", pattern, suites))
    chosen = {}
    for name, whole in suites.items():
        suite = whole.narrowed(whole.tier.get(tier or "", Selection()))
        wanted = any(matches(name, pattern) for pattern in patterns or ["*"])
        if wanted and (suite.enabled is not False or name in (patterns or ())):
            paths = {key: _expand(path, name, getattr(suite, key)) for key in ("files", "binaries")}
            chosen[name] = suite.model_copy(update=paths)
    if not chosen:
        raise UsageError(f"{path}: no suite is enabled")
    return chosen


def load(path: Path) -> Configuration:
    return read_model(path, Configuration, [*Suite.model_fields, *Control.model_fields])


def read_model(path: Path, model: type[Model], inner_keys: Iterable[str]) -> Model:
    """A TOML file, with its faults told by line."""
    text = read_text(path)
    known = {*inner_keys, *(field.alias or name for name, field in model.model_fields.items())}
    try:
        return model.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}") from None
    except ValidationError as error:
        raise UsageError(
            "\n".join(_explain(path, text, e, known) for e in error.errors())
        ) from None


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return re.sub(r"\r\n?", "\n", data.decode("utf-16" if wide else "utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise UsageError(f"{path}:{line}: this is not UTF-8 text; save it as UTF-8") from None


def _explain(path: Path, text: str, error: Any, known: set[str]) -> str:
    keys = [str(key) for key in error["loc"] if isinstance(key, str)]
    where = f"{path}{_line_of(text, error['loc'])}"
    if error["type"] == "extra_forbidden":
        return f"{where}: {unknown_name('key', keys[-1], known - {keys[-1]})}"
    if keys == ["schema"]:
        return f"{where}: this ctaudit reads schema 1, not {error['input']!r}"
    return f"{where}: {'.'.join(keys)}: {error['msg'].removeprefix('Value error, ')}"


def _line_of(text: str, keys: Sequence[str | int]) -> str:
    """Finds each key of a path after the one before it; TOML readers keep no positions."""
    position, end = None, len(text)
    for previous, key in zip(("", *keys), keys, strict=False):
        if isinstance(key, int):
            header = re.compile(rf"{re.escape(str(previous))} *\]\]")
            starts = [found.start() for found in header.finditer(text, position or 0)]
            if key < len(starts):
                position, end = starts[key], [*starts, end][key + 1]
            continue
        pattern = re.compile(rf"(?m)(?:^[ \t]*|[.\[{{,] *)[\"']?({re.escape(key)})[\"']? *[=.\]]")
        if found := pattern.search(text, position or 0, end):
            position = found.start(1)
    return "" if position is None else f":{text.count(chr(10), 0, position) + 1}"


def _expand(path: Path, suite: str, patterns: list[str]) -> list[str]:
    files: list[str] = []
    for pattern in patterns:
        if (path.parent / pattern).is_file():
            files.append(pattern)
        elif found := glob.glob(pattern, root_dir=path.parent, recursive=True):  # noqa: PTH207
            files += sorted(found)
        else:
            raise UsageError(f"{path}: suite '{suite}': no file matches '{pattern}'")
    return list(dict.fromkeys(files))
