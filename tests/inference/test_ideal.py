import math
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from tacstats.inference.intervals import mean_interval

LEVELS = [0.8, 0.95, 1 - 0.05 / 6]


def ideal(values, level=0.95):
    return mean_interval(values, level=level, method="percentile")


def enumerated(values, level):
    """Take the outer quantiles of all n^n resample means."""
    means = np.sort(reduce(np.add.outer, [np.asarray(values)] * len(values)), axis=None)
    rank = math.ceil(round((1 - level) / 2 * len(means), 9)) - 1
    return means[[rank, -1 - rank]] / len(values)


def convolved(points, level):
    """Take the quantiles of the mean of whole numbers from repeated plain convolution."""
    one, total = np.bincount(points - points.min()) / len(points), np.ones(1)
    for bit in f"{len(points):b}":
        total = signal.fftconvolve(total, total)
        total = signal.fftconvolve(total, one) if bit == "1" else total
    tail = (1 - level) / 2
    return points.min() + np.searchsorted(np.cumsum(total), [tail, 1 - tail]) / len(points)


def assert_just_outside(result, lower, upper, slack=1e-12):
    assert -slack <= lower - result.lower <= result.lower_error + slack
    assert -slack <= result.upper - upper <= result.upper_error + slack
    assert max(result.lower_error, result.upper_error) <= 1e-3 * (upper - lower) + slack


def test_four_seeds_by_hand():
    result = ideal([-3, -1, 2, 6])
    assert (result.n, result.mean, result.lower, result.upper) == (4, 1, -2, 4.25)


@given(
    st.lists(st.integers(-200, 200), min_size=2, max_size=6),
    st.sampled_from([1, 0.1, 1 / 192, math.pi]),
    st.sampled_from([0.5, *LEVELS]),
)
def test_lattice_data_are_exact(points, unit, level):
    result = ideal(np.array(points) * unit, level)
    assert (result.lower, result.upper) == pytest.approx(enumerated(points, level) * unit)
    assert result.lower_error == result.upper_error == 0


@pytest.mark.parametrize(("n", "spread"), [(16, 300), (400, 40), (3000, 8)])
@pytest.mark.parametrize("comb", [1, 5])
def test_larger_lattices_match_plain_convolution(n, spread, comb):
    # With a comb, all values but one lie on a coarser lattice, so high frequencies survive.
    points = comb * np.random.default_rng(n).exponential(spread, n).astype(int)
    points[0] += 1
    result = ideal(points, 0.99)
    assert (result.lower, result.upper) == pytest.approx(convolved(points, 0.99), abs=1e-9)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("n", [3, 4, 5, 7])
@pytest.mark.parametrize("draw", ["standard_normal", "lognormal", "standard_cauchy"])
def test_other_data_are_bracketed_from_outside(draw, n, level):
    values = getattr(np.random.default_rng(n), draw)(size=n)
    assert_just_outside(ideal(values, level), *enumerated(values, level))


@pytest.mark.parametrize("n", [16, 100, 2000])
@pytest.mark.parametrize("outlier", [0, 300])
def test_larger_samples_are_bracketed_from_outside(n, outlier):
    rng = np.random.default_rng(n)
    points = rng.exponential(20, n).astype(int)
    points[0] += outlier
    # Jitter takes the values off their lattice, and moves no quantile by more than itself.
    result = ideal(points + rng.uniform(-1e-6, 1e-6, n))
    assert result.lower_error > 0
    assert_just_outside(result, *convolved(points, 0.95), slack=1e-6)


def test_binary_data_match_the_binomial():
    result = ideal([1] * 30_000 + [0] * 70_000)
    expected = stats.binom(100_000, 0.3).interval(0.95)
    assert (result.lower, result.upper) == pytest.approx(np.array(expected) / 100_000, abs=1e-12)


def test_grid_error_never_lifts_a_bound_of_zero():
    # The lower quantile is the resample of zeros alone, with a few rarer resamples below it.
    values = [-1e-3 * math.e, 0, 0, 0, 0, math.pi, math.sqrt(2)]
    level = 1 - 2 * float(Fraction(5, 7) ** 7 - Fraction(4, 7) ** 7 / 2)
    assert enumerated(values, level)[0] == 0
    assert ideal(values, level).lower <= 0


def test_there_is_no_seed():
    values = np.random.default_rng(0).normal(size=16)
    assert mean_interval(values, method="percentile", seed=9) == ideal(values)
