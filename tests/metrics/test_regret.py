import numpy as np
import pandas as pd
import polars as pl
import pytest

from tacstats import InputError, distribution_regret, expected_regret, realized_regret

SWITCH = [[10, 2], [10, 2], [1, 9], [1, 9]]
SITUATIONS = [[10, 2], [1, 9]]


def test_regret_follows_the_best_action_of_each_round():
    assert realized_regret(SWITCH, [10, 10, 1, 1]).sum() == 16
    assert realized_regret(SWITCH, [10, 10, 9, 9]).sum() == 0
    first = np.array([0.9, 0.9, 0.75, 0.5])
    assert expected_regret(SWITCH, np.c_[first, 1 - first]).sum() == pytest.approx(11.6)


def test_the_two_oracles_are_kept_apart():
    assert distribution_regret(SITUATIONS, [1, 0], [0.9, 0.1]) == 0
    assert realized_regret(SITUATIONS[1], 1) == 8


def test_costs_are_negated():
    assert realized_regret([[10, 2]], [10], goal="min") == [8]
    assert expected_regret([[10, 2]], [[0.25, 0.75]], goal="min") == [2]
    assert distribution_regret(SITUATIONS, [1, 0], [0.9, 0.1], goal="min") == pytest.approx(6.4)


@pytest.mark.parametrize("seed", range(5))
def test_distribution_regret_never_exceeds_the_mean_expected_regret(seed):
    rng = np.random.default_rng(seed)
    table, p, w = rng.normal(size=(3, 5)), rng.dirichlet(np.ones(5)), rng.dirichlet(np.ones(3))
    regret = distribution_regret(table, p, w)
    assert regret == pytest.approx((w @ table).max() - w @ table @ p)
    assert 0 <= regret <= w @ expected_regret(table, p) + 1e-12


def test_frames_are_matched_by_name_and_index():
    table = pd.DataFrame({"a": [10, 1], "b": [2, 9]}, index=["A", "B"])
    chances = pd.DataFrame({"p_b": [0.5, 0.25], "p_a": [0.5, 0.75]}, index=["B", "A"])
    assert expected_regret(table, chances).tolist() == [2, 4]
    assert realized_regret(table, pd.Series({"B": 1, "A": 10})).tolist() == [0, 8]
    weights = pd.DataFrame({"w_B": [0.1, 0.75], "w_A": [0.9, 0.25]})
    assert distribution_regret(table, pd.Series({"b": 0, "a": 1}), weights).tolist() == [0, 4]
    polars = pl.DataFrame({"a": [10], "b": [2]}), pl.DataFrame({"b": [0.25], "a": [0.75]})
    assert expected_regret(*polars) == [2]


def test_weights_and_probabilities_are_matched_by_round():
    table = pd.DataFrame({"a": [10, 1], "b": [2, 9]}, index=["A", "B"])
    chances = pd.DataFrame({"a": [1.0, 0.0], "b": [0.0, 1.0]}, index=[1, 2])
    weights = pd.DataFrame({"A": [0.0, 1.0], "B": [1.0, 0.0]}, index=[2, 1])
    assert distribution_regret(table, chances, weights).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [
        ([[1.4, -0.4]] * 4, "negative at position"),
        ([[0.5, 0.4]] * 4, "does not sum to 1"),
        ([[0.5, np.nan]] * 4, "not finite"),
        ([[1, 0, 0]] * 4, "3 columns"),
        ([[1, 0]] * 3, "rounds do not match"),
    ],
)
def test_bad_probabilities_are_refused(probabilities, message):
    with pytest.raises(InputError, match=message):
        expected_regret(SWITCH, probabilities)


def test_a_column_of_outcomes_is_not_broadcast_against_the_rounds():
    with pytest.raises(InputError, match="rounds do not match"):
        realized_regret(SWITCH, [[10], [10], [1], [1]])
