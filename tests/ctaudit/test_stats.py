import math
import statistics

import numpy as np
import pytest

from ctaudit.engines.timing import paired, plots, welch
from ctaudit.engines.timing.paired import Pairs

STEP = 20


def sample(seed, count=2000, shift=0.0, spread=1.0, drift=0.0):
    """Times as a coarse counter reads them, with interrupts, in the order that a coin chose."""
    rng = np.random.default_rng(seed)
    first = rng.integers(0, 2, count, dtype=np.uint8)
    is_fixed = np.stack([first == 0, first == 1], axis=1)
    times = 1000 + rng.normal(0, 15, (count, 2)) * np.where(is_fixed, spread, 1) + shift * is_fixed
    times += drift * np.arange(2 * count).reshape(count, 2)
    times += 50_000 * (rng.random((count, 2)) < 0.01)
    ticks = STEP * np.floor(times / STEP + rng.random((count, 2)))
    return Pairs.from_run_order(ticks.astype("<u8").tobytes(), first.tobytes())


def largest_z(pairs):
    return max(map(abs, paired.z_scores(pairs).values()))


def sign(x):
    return (x > 0) - (x < 0)


def test_run_order_is_undone():
    pairs = Pairs.from_run_order(np.array([1, 2, 3, 2**40], "<u8").tobytes(), bytes([0, 1]))
    assert (pairs.fixed.tolist(), pairs.random.tolist()) == ([1, 2**40], [2, 3])


def test_scores_match_their_definitions():
    pairs = sample(1, 300, shift=3)
    both = list(zip(pairs.fixed.tolist(), pairs.random.tolist(), strict=True))
    limit = max(sorted(abs(a - b) for a, b in both)[int(0.9 * 299)], STEP)
    spread = []
    for start in range(0, 300, paired.BATCH):
        batch = both[start : start + paired.BATCH]
        median = statistics.median(time for pair in batch for time in pair)
        spread += [sign(abs(a - median) - abs(b - median)) for a, b in batch]
    scores = {
        "sign": [sign(a - b) for a, b in both],
        "clipped": [max(-limit, min(limit, a - b)) for a, b in both],
        "spread": spread,
    }
    naive = {name: sum(s) / math.sqrt(sum(x * x for x in s)) for name, s in scores.items()}
    assert paired.z_scores(pairs) == pytest.approx(naive)


def test_cropped_t_matches_its_definition():
    pairs = sample(2, 300, shift=5)
    pooled = sorted(pairs.pooled())
    candidates = []
    for quantile in [1 - 0.5 ** (i / 10) for i in range(1, 101)] + [1]:
        limit = pooled[int(quantile * 599)]
        a, b = ([t for t in times if t <= limit] for times in (pairs.fixed, pairs.random))
        error = statistics.variance(a) / len(a) + statistics.variance(b) / len(b)
        candidates.append((statistics.mean(a) - statistics.mean(b)) / math.sqrt(error))
    assert welch.cropped_t(pairs) == pytest.approx(max(candidates, key=abs))


def test_swapping_the_classes_negates_every_score():
    pairs = sample(3, shift=2, spread=1.3)
    swapped = paired.z_scores(Pairs(pairs.random, pairs.fixed))
    assert swapped == pytest.approx({name: -z for name, z in paired.z_scores(pairs).items()})


@pytest.mark.parametrize("drift", [0, 30])
def test_false_alarms_stay_within_the_bound(drift):
    alarms = sum(largest_z(sample(seed, 256, drift=drift)) > 3 for seed in range(400))
    assert alarms <= 400 * paired.false_alarm_bound(3, looks=1)


def test_the_bound_adds_up_over_looks_and_scores():
    assert paired.false_alarm_bound(5, looks=7) == pytest.approx(21 * 7.453e-6, rel=1e-3)


def test_a_shift_below_one_step_is_seen_and_sized():
    pairs = sample(4, 20_000, shift=-3, drift=0.05)
    assert paired.z_scores(pairs)["clipped"] < -10
    assert paired.shift(pairs) == pytest.approx(-3, abs=0.7)


def test_only_the_spread_score_sees_a_change_of_spread():
    scores = paired.z_scores(sample(5, spread=2))
    assert scores["spread"] > 8
    assert abs(scores["sign"]) < 4 and abs(scores["clipped"]) < 4


def test_the_detectable_shift_is_found_in_fresh_samples_and_a_third_of_it_is_not():
    ticks = paired.detectable_shift(sample(6), 5, seed=1)

    def found(shift):
        return sum(largest_z(sample(seed, shift=shift)) > 5 for seed in range(100, 140))

    assert found(ticks) >= 30
    assert found(ticks / 3) <= 2


def test_rounding_is_told_from_a_real_difference():
    exact = np.full(2000, 1000.0)
    rounded = Pairs(exact, exact + STEP * np.resize([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, -1], 2000))
    assert largest_z(rounded) > 5
    assert not paired.differs_beyond_rounding(rounded, 5)
    assert paired.differs_beyond_rounding(sample(9, shift=8), 5)
    assert paired.differs_beyond_rounding(sample(9, spread=3), 5)


def test_too_few_pairs_can_detect_nothing():
    assert paired.detectable_shift(sample(7, 25), 5, seed=1) is None
    assert largest_z(sample(7, 25, shift=1e6)) <= 5


@pytest.mark.parametrize(
    ("fixed", "random", "step"),
    [
        ([45, 67, 68, 90], [67, 68, 45, 45], 22),
        ([40, 42, 48, 50], [44, 40, 40, 44], 2),
        ([40, 41, 47, 50], [44, 40, 40, 44], 1),
        ([40, 60, 40, 60], [900, 920, 900, 900], 20),
    ],
)
def test_timer_step(fixed, random, step):
    assert paired.timer_step(Pairs(np.array(fixed, float), np.array(random, float))) == step


def test_identical_times_give_finite_figures():
    pairs = Pairs(np.full(100, 40.0), np.full(100, 40.0))
    assert largest_z(pairs) == welch.cropped_t(pairs) == 0
    assert 0 < paired.detectable_shift(pairs, 5, seed=1) < 1
    assert plots.histogram(pairs)["fixed"] == [100]


def test_plots_are_small_and_show_the_leak():
    pairs = sample(8, 4096, shift=10)
    histogram = plots.histogram(pairs)
    assert len(histogram["fixed"]) <= 24
    assert histogram["width"] % STEP == 0
    assert sum(histogram["fixed"]) > 0.95 * 4096
    assert histogram["fixed"][-1] > histogram["random"][-1]
    counts, ts = zip(*plots.t_by_pairs(pairs), strict=True)
    assert counts == tuple(32 << i for i in range(8))
    assert ts[-1] > 2 * ts[-4] > 0
