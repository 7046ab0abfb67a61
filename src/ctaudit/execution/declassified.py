"""Turns the addresses at which a target declassifies into places in the user's source."""

from collections.abc import Collection
from typing import NamedTuple

from ctaudit.execution.locate import Locator
from ctaudit.model.results import Declassification

# The one header of ours that declassifies in a function, and not in a macro.
_OWN_HEADER = "compat/ct-verif.h"


class Use(NamedTuple):
    """One instruction's declassifying, as the runtime or the evaluator saw it."""

    address: int
    in_run: bool
    size: int


def located(locator: Locator, uses: Collection[Use]) -> list[Declassification]:
    locator.prefetch(use.address for use in uses)
    places = []
    for use in sorted(uses):
        frames = locator.frames(use.address)
        own = [frame for frame in frames if not (frame.file or "").endswith(_OWN_HEADER)]
        place = locator.blame(own or frames).model_dump()
        places.append(Declassification(**place, size=use.size, in_run=use.in_run))
    return places
