"""The streaming statistics against their definitions, and their rate of false alarms."""

import math
from itertools import combinations_with_replacement

import numpy as np
import pytest

from ctaudit.engines.power import tvla


def batches(traces):
    """Uneven in both directions."""
    return [np.array_split(part, [2]) for part in np.array_split(traces, [700, 1000], axis=1)]


def peaks(fixed, random, order):
    moments = [tvla.sample_moments(batches(each), len(each)) for each in (fixed, random)]
    if order == 1:
        return tvla.sample_peaks(*moments)
    products = (tvla.product_moments(batches(x), moments[1].mean, order) for x in (fixed, random))
    return tvla.product_peaks(*products, order)


def naive_t(fixed, random, members):
    means = random[list(members)].mean(axis=1, keepdims=True)

    def statistic(traces):
        rows = traces[list(members)].astype(float)
        return rows[0] if len(rows) == 1 else (rows - means).prod(axis=0)

    a, b = statistic(fixed), statistic(random)
    return abs(a.mean() - b.mean()) / math.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))


def shared(rng, shares, is_fixed, count):
    """Weights of six bytes, of which the last few are shares of a secret."""
    words = rng.integers(0, 256, (6, count), np.uint8)
    if is_fixed:
        words[-1] = np.bitwise_xor.reduce(words[-shares:-1], axis=0) ^ (words[-1] & 3)
    return np.bitwise_count(words)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_each_peak_is_the_largest_t_by_definition(order):
    rng = np.random.default_rng(order)
    fixed, random = shared(rng, order, True, 3000), shared(rng, order, False, 2500)
    tests = {m: naive_t(fixed, random, m) for m in combinations_with_replacement(range(6), order)}
    found = peaks(fixed, random, order)
    assert len(tests) == tvla.count_tests(6, order)
    for sample in range(6):
        best = max((members for members in tests if sample in members), key=tests.get)
        assert found.t[sample] == pytest.approx(tests[best], rel=5e-3)
        assert tuple(sorted(found.members[sample])) == best
    leaking = np.flatnonzero(found.t > tvla.threshold(len(tests)))
    assert leaking.tolist() == list(range(6 - order, 6))


def test_constant_samples_leak_exactly_if_they_differ():
    fixed, random = (np.array([[0], [7], [n]], np.uint8).repeat(2000, axis=1) for n in (3, 4))
    t = peaks(fixed, random, 1).t
    assert t[0] == t[1] == 0
    assert 100 < t[2] < math.inf


@pytest.mark.parametrize("order", [1, 2, 3])
def test_rare_and_two_valued_samples_raise_no_alarm(order):
    """Their products are nearly constant, so rounding could pass for a difference."""
    rng = np.random.default_rng(0)

    def traces():
        a, b = rng.integers(0, 2, (2, 20_000), np.uint8)
        rare = [rng.random(20_000) < chance for chance in (1e-2, 1e-3, 1e-4)]
        return np.array([a, 32 * a, 32 * b, 32 * (a ^ b), *rare], np.uint8)

    largest = max(peaks(traces(), traces(), order).t.max() for _ in range(40))
    assert largest < tvla.threshold(40 * tvla.count_tests(7, order))


@pytest.mark.parametrize("tests", [10, 10**4, 10**8])
def test_the_threshold_keeps_the_chance_of_any_false_alarm(tests):
    chance = tests * math.erfc(tvla.threshold(tests) / math.sqrt(2))
    assert chance == pytest.approx(tvla.FALSE_ALARM)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_pairs_show_shares_at_their_order_and_not_below(order):
    rng = np.random.default_rng(order)
    words = rng.integers(0, 4, (6, 20_001), np.uint8)
    secrets = rng.integers(0, 4, 10_001, np.uint8).repeat(2)[:-1]
    words[-1] = np.bitwise_xor.reduce(words[-order:-1], axis=0) ^ secrets
    traces = np.bitwise_count(words)
    for tested in range(1, order + 1):
        t = tvla.paired_peaks(batches(traces), traces.mean(axis=1), tested).t
        leaking = np.flatnonzero(t > tvla.threshold(tvla.count_tests(6, tested)))
        assert leaking.tolist() == (list(range(6 - order, 6)) if tested == order else [])


@pytest.mark.parametrize("order", [1, 2, 3])
def test_pairs_of_rare_constant_and_two_valued_samples_raise_no_alarm(order):
    rng = np.random.default_rng(0)

    def traces():
        a, b = rng.integers(0, 2, (2, 40_000), np.uint8)
        rare = [32 * (rng.random(40_000) < chance) for chance in (1e-2, 1e-3, 1e-4, 0.999, 1)]
        return np.array([a, 32 * a, 32 * b, 32 * (a ^ b), *rare], np.uint8)

    found = (tvla.paired_peaks(batches(traces()), traces().mean(axis=1), order) for _ in range(40))
    assert max(each.t.max() for each in found) < tvla.threshold(40 * tvla.count_tests(9, order))
