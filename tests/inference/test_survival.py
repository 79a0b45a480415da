import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight

from tacstats.errors import InputError
from tacstats.inference.survival import kaplan_meier, restricted_mean


def censored_times(seed, n=60):
    rng = np.random.default_rng(seed)
    events, ends = rng.geometric(0.1, n), rng.integers(1, 30, n)
    return np.minimum(events, ends), events <= ends


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
@pytest.mark.parametrize(("seed", "level"), [(0, 0.95), (1, 0.8), (2, 0.99)])
def test_curve_and_band_match_scipy(seed, level):
    times, observed = censored_times(seed)
    curve = kaplan_meier(times, observed, level=level)
    expected = stats.ecdf(stats.CensoredData.right_censored(times, ~observed)).sf
    band = expected.confidence_interval(level, method="log-log")
    inside = (curve.survival > 0) & (curve.survival < 1)
    assert curve.time == pytest.approx(expected.quantiles)
    assert curve.survival == pytest.approx(expected.probabilities)
    assert curve.lower[inside] == pytest.approx(band.low.probabilities[inside])
    assert curve.upper[inside] == pytest.approx(band.high.probabilities[inside])


def test_counts_match_statsmodels():
    times, observed = censored_times(3)
    curve, expected = kaplan_meier(times, observed), SurvfuncRight(times, observed)
    assert curve.at_risk[curve.events > 0].tolist() == expected.n_risk.tolist()
    assert curve.events[curve.events > 0].tolist() == expected.n_events.tolist()


def test_censoring_times_are_on_the_curve():
    curve = kaplan_meier([32, 3, 20, 16], [0, 1, 1, 0])
    assert curve.time.tolist() == [3, 16, 20, 32]
    assert curve.at_risk.tolist() == [4, 3, 2, 1]
    assert curve.survival.tolist() == [0.75, 0.75, 0.375, 0.375]
    assert repr(curve).startswith("SurvivalCurve(n=4, events=2, survival at 32=0.375 [")


def test_band_is_binomial_when_no_case_or_every_case_has_its_event():
    none, every = kaplan_meier([32] * 16, [False] * 16), kaplan_meier(range(16), [True] * 16)
    assert (none.lower[-1], none.upper[-1]) == pytest.approx(
        stats.binomtest(16, 16).proportion_ci()
    )
    assert (every.lower[-1], every.upper[-1]) == pytest.approx(
        stats.binomtest(0, 16).proportion_ci()
    )


def test_standard_error_is_not_the_spread():
    result = restricted_mean([1, 2, 3, 4], [True] * 4, horizon=4)
    assert (result.mean, result.standard_error) == pytest.approx((2.5, 0.5590), abs=5e-5)


def test_censored_cases_count():
    result = restricted_mean([3, 32, 32], [True, True, False], horizon=33)
    assert (result.mean, result.n) == (pytest.approx(22.667, abs=5e-4), 3)


@pytest.mark.parametrize(
    ("last_observed", "horizon", "mean", "extrapolated"),
    [(0, 33, 20.625, True), (0, 32, 20.25, False), (1, 33, 20.25, False), (0, 2, 2, False)],
)
def test_horizon_past_a_censored_end_is_flagged(last_observed, horizon, mean, extrapolated):
    result = restricted_mean([3, 16, 20, 32], [1, 0, 1, last_observed], horizon=horizon)
    assert (result.mean, result.extrapolated) == (pytest.approx(mean), extrapolated)


def test_without_censoring_it_is_the_mean_of_capped_times():
    times = np.random.default_rng(0).geometric(0.1, 50)
    result, capped = restricted_mean(times, [True] * 50, horizon=12.5), np.minimum(times, 12.5)
    assert result.mean == pytest.approx(capped.mean())
    assert result.standard_error == pytest.approx(stats.sem(capped, ddof=0))


def test_standard_error_matches_the_spread_over_samples():
    results = [restricted_mean(*censored_times(seed), horizon=15) for seed in range(1000)]
    means = [result.mean for result in results]
    assert np.mean(means) == pytest.approx((1 - 0.9**15) / 0.1, abs=0.07)
    errors = [result.standard_error for result in results]
    assert np.mean(errors) == pytest.approx(np.std(means), rel=0.08)


def test_no_cases():
    assert repr(kaplan_meier([], [])) == "SurvivalCurve(n=0)"
    assert np.isnan(restricted_mean([], [], horizon=1).mean)


@pytest.mark.parametrize(
    ("times", "observed", "horizon", "message"),
    [
        ([1, 2], [1], 3, "2 times but 1 observed"),
        ([1, -2], [1, 1], 3, "negative at position 1"),
        ([1, np.nan], [1, 1], 3, "not finite at position 1"),
        ([1, 2], [2, 1], 3, "neither true .* position 0"),
        ([1, 2], ["false", "true"], 3, "other than numbers"),
        (pd.Series([1, 2]), pd.Series([1, 0], index=[1, 0]), 3, "differ in their index"),
        ([1, 2], [1, 1], 0, "horizon"),
        ([1, 2], [1, 1], np.inf, "horizon"),
    ],
)
def test_bad_input(times, observed, horizon, message):
    with pytest.raises(InputError, match=message):
        restricted_mean(times, observed, horizon=horizon)
