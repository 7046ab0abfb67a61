"""One module for each engine. To add one, subclass `Engine` and list it here."""

from ctaudit.engines.base import Engine
from ctaudit.engines.taint import Taint

__all__ = ["DEFAULT_ENGINES", "ENGINES", "Engine"]

ENGINES: dict[str, type[Engine]] = {engine.name: engine for engine in (Taint,)}
DEFAULT_ENGINES = ("taint",)
