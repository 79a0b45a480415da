import numpy as np
import pandas as pd
import pytest

from tacstats import InputError, qualifies

OUTCOMES = np.array([[24, 12, 0], [0, 0, 12]])
REWARDS = np.array([[0.5, 0.2, -0.2], [-0.2, -0.2, 0.15]])
GAPS = {"outcome_gap": 12, "reward_gap": 0.15}


def test_gaps_that_are_met_exactly_qualify():
    assert qualifies(OUTCOMES, [[0.35, 0, 0.2], [0.1 + 0.2, 0, 0.45]], **GAPS)
    assert qualifies(OUTCOMES / 10, outcome_gap=1.2)


def test_each_condition_can_reject():
    assert qualifies(OUTCOMES, REWARDS, np.ones((2, 3)), **GAPS)
    assert not qualifies([[24, 0, 24], [0, 0, 12]], outcome_gap=0)
    assert not qualifies([[24, 12, 13], [0, 0, 12]], outcome_gap=12)
    assert not qualifies(OUTCOMES, np.minimum(REWARDS, -0.1), **GAPS)
    assert not qualifies(OUTCOMES, REWARDS, [[1, 0, 1], [1, 1, 1]], **GAPS)


def test_every_action_that_is_best_in_the_other_situation_must_lose():
    assert not qualifies([[24, 24, 0], [0, 6, 12]], outcome_gap=12)


def test_costs_negate_outcomes_and_never_rewards():
    assert qualifies(-OUTCOMES, REWARDS, goal="min", **GAPS)
    assert not qualifies(-OUTCOMES, -REWARDS, goal="min", **GAPS)


def test_three_situations_are_refused():
    with pytest.raises(InputError, match="2, actions"):
        qualifies(np.zeros((3, 2)), outcome_gap=1)


def test_frames_are_matched_by_name():
    assert qualifies(pd.DataFrame(OUTCOMES), pd.DataFrame(REWARDS).iloc[::-1, ::-1], **GAPS)
