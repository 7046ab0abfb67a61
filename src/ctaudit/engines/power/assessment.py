"""Fixed-against-random tests on a recording, one order after another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ctaudit.config.suites import PowerTest
from ctaudit.engines.power import tvla
from ctaudit.engines.power.recording import Recording
from ctaudit.engines.power.traces import Player, Population
from ctaudit.engines.power.wires import Wire
from ctaudit.model.errors import UndecidedError

# A word of weight 16 looks like the mean of random words, so one fixed secret is not enough.
FIXED_SECRETS = ("zeros", "ones", "arbitrary")
# Each bit takes both values, whatever the seed.
PUBLIC_INPUTS = ("arbitrary", "complement", "zeros", "ones")
# Higher orders need far more traces. By default they get them where that takes only seconds.
_USUAL_TRACES, _TRACES_IF_SHORT = 20_000, 200_000
_SHORT_SAMPLES, _SHORT_WIRES = {2: 100, 3: 24}, 1000


class Peak(NamedTuple):
    """The strongest test that a sample is part of."""

    t: float
    members: list[Wire]
    population: Population


class Assessment(NamedTuple):
    order: int
    tests: int
    threshold: float
    peaks: dict[Wire, Peak]

    def largest(self) -> float:
        return max(peak.t for peak in self.peaks.values())

    def leaks(self) -> dict[Wire, Peak]:
        return {wire: peak for wire, peak in self.peaks.items() if peak.t > self.threshold}


class Assessor:
    def __init__(self, recording: Recording, test: PowerTest, seed: int) -> None:
        self._player = Player(recording.tape, recording.samples)
        self._test, self._seed = test, seed
        # Both classes share one public input. A random one would mask whatever it is added to.
        self._publics = PUBLIC_INPUTS if recording.has_public else ("arbitrary",)
        is_short = (
            len(recording.samples) <= _SHORT_SAMPLES.get(test.order, 0)
            and len(recording.tape.wires) <= _SHORT_WIRES
        )
        self.traces_per_class = test.traces or (_TRACES_IF_SHORT if is_short else _USUAL_TRACES)
        self._moments: dict[Population, tvla.Moments] = {}

    def traces(self) -> int:
        """Of the fixed classes, the random one, and both halves of the pairs."""
        return self.traces_per_class * len(self._publics) * (len(FIXED_SECRETS) + 3)

    def assess(self, order: int) -> Assessment:
        wires = self._player.outputs
        if len(wires) > tvla.MOST_SAMPLES.get(order, len(wires)):
            raise UndecidedError(
                f"the trace is too long for order {order}: it has {len(wires):,} distinct samples, "
                f"and the limit is {tvla.MOST_SAMPLES[order]:,}; nothing leaks at lower orders; "
                "check a smaller part, or one --model"
            )
        populations, peaks = zip(*self._compare(order), strict=True)
        strongest = np.argmax([each.t for each in peaks], axis=0).tolist()
        tests = len(peaks) * tvla.count_tests(len(wires), order)
        # The orders share the chance of a false alarm equally.
        threshold = tvla.threshold(tests * self._test.order)
        by_wire = {
            wire: Peak(
                float(peaks[best].t[sample]),
                [wires[member] for member in peaks[best].members[sample]],
                populations[best],
            )
            for sample, (wire, best) in enumerate(zip(wires, strongest, strict=True))
        }
        return Assessment(order, tests, threshold, by_wire)

    def _compare(self, order: int) -> Iterator[tuple[Population, tvla.Peaks]]:
        for public in self._publics:
            random = Population("random", public, self._seed)
            products = self._products(random, order) if order > 1 else []
            for fixed in (random._replace(secret=secret) for secret in FIXED_SECRETS):
                if order == 1:
                    yield fixed, tvla.sample_peaks(self._samples(fixed), self._samples(random))
                else:
                    yield fixed, tvla.product_peaks(self._products(fixed, order), products, order)
            # Any few fixed secrets may all give the mean weight, as a narrow S-box often does.
            paired = random._replace(secret="paired")
            batches = self._batches(paired, 2 * self.traces_per_class)
            yield paired, tvla.paired_peaks(batches, self._samples(random).mean, order)

    def _samples(self, population: Population) -> tvla.Moments:
        if population not in self._moments:
            count = len(self._player.outputs)
            self._moments[population] = tvla.sample_moments(self._batches(population), count)
        return self._moments[population]

    def _products(self, population: Population, order: int) -> list[tvla.Moments]:
        means = self._samples(population._replace(secret="random")).mean
        return tvla.product_moments(self._batches(population), means, order)

    def _batches(self, population: Population, traces: int | None = None) -> Iterator[tvla.Batch]:
        supply = population.supplier()
        for lanes in self._player.batches(traces or self.traces_per_class):
            yield self._player.weights(supply, lanes)
