"""One module for each engine. To add one, subclass `Engine` and list it here."""

from ctaudit.engines.base import Engine
from ctaudit.engines.equiv.engine import Equiv
from ctaudit.engines.msan.engine import Msan
from ctaudit.engines.power.engine import Power
from ctaudit.engines.prove.engine import Prove
from ctaudit.engines.saw.engine import Saw
from ctaudit.engines.taint.engine import Taint
from ctaudit.engines.timing.engine import Timing

__all__ = ["DEFAULT_ENGINES", "ENGINES", "Engine"]

ENGINES: dict[str, type[Engine]] = {
    engine.name: engine for engine in (Taint, Msan, Timing, Prove, Equiv, Saw, Power)
}
DEFAULT_ENGINES = ("taint", "prove", "equiv")
