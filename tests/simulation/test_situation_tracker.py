"""The situation tracker, against sums done the long way and worlds with a known best action."""

from itertools import product

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from tacstats.simulation.policies.situation_tracker import SituationTracker
from tacstats.simulation.policy import Feedback

CROSSED = [[0.6, -0.2], [-0.4, 0.3]]  # By situation and action.
FIRST = np.zeros(1, int)


def tracker(cases=1, contexts=1, actions=2, **parameters):
    rule = SituationTracker.Parameters(**parameters)
    return SituationTracker(rule, cases=cases, contexts=contexts, actions=actions)


def tell(policy, fights, context=0):
    """Teach one case some (action, reward) pairs. Gives whether each flipped its belief."""
    told = (Feedback(*map(np.atleast_1d, (context, *fight, True))) for fight in fights)
    return [bool(policy.learn(feedback).flags["flipped"][0]) for feedback in told]


def play(policy, table, prevailing, strays=0.1, noise=0.0):
    """The mean chance of each action in each round, with two situations mixed."""
    random, size = np.random.default_rng(3), policy.cases
    context, chances = np.zeros(size, int), []
    for usual in prevailing:
        chances.append(policy.probabilities(context))
        action = (chances[-1].cumsum(axis=1)[:, :-1] <= random.random((size, 1))).sum(axis=1)
        situation = usual ^ (random.random(size) < strays)
        reward = np.array(table)[situation, action] + noise * random.normal(size=size)
        signals = policy.learn(Feedback(context, action, reward.clip(-1, 1), np.ones(size, bool)))
        assert signals.alarm is None
    return np.mean(chances, axis=1)


def test_the_belief_equals_a_sum_over_every_hidden_history():
    fights = [(0, 0.6), (1, -0.3), (0, -0.5), (1, 0.9)]  # No two tables are close enough to pool.
    scales = {"noise": 0.01, "early_noise": 0.02, "spread": 0.5}
    policy = tracker(hypotheses=16, revision=0, tie=0.2, span=10**6, **scales)
    tell(policy, fights)
    rule, expected = policy.parameters, np.zeros((2, 3, 2))
    for situations in product((0, 1), repeat=4):
        cells, squares, repeats, likelihood = {}, 0.0, 0, 1.0
        for situation, (action, reward) in zip(situations, fights, strict=True):
            noise = 0.01**2 + (0.02**2 + squares) / (1 + repeats)
            fit = stats.t.pdf(reward, 3, 0, np.sqrt(0.25 + noise))
            if (situation, action) in cells:
                fit = stats.t.pdf(reward, 3, cells[situation, action], np.sqrt(noise))
                squares += (reward - cells[situation, action]) ** 2 / 2
                repeats += 1
            elif (1 - situation, action) in cells:
                tied = stats.t.pdf(reward, 3, cells[1 - situation, action], np.sqrt(noise))
                fit = 0.8 * fit + 0.2 * tied
            cells[situation, action] = reward
            likelihood *= fit
        for later, i, j in product(product((0, 1), repeat=4), range(3), range(2)):
            prevailing, stray, hazard = np.array([0, *later]), rule.strays[i], rule.hazards[j]
            prior = np.where(np.diff(prevailing), hazard, 1 - hazard).prod()
            prior *= np.where(prevailing[:-1] == situations, 1 - stray, stray).prod()
            expected[later[-1], i, j] += prior * likelihood
    found = policy.memory["belief"][0, 0].sum(axis=0)
    np.testing.assert_allclose(found, expected / expected.sum(), rtol=1e-5)


def test_one_stray_changes_nothing_and_a_run_of_them_flips_the_belief_once():
    policy = tracker()
    assert not any(tell(policy, [(0, 0.6), (1, -0.2)] * 10 + [(0, -0.4)] + [(0, 0.6)] * 5))
    assert policy.probabilities(FIRST).tolist() == [[0.975, 0.025]]
    assert sum(tell(policy, [(0, -0.4)] * 3 + [(1, 0.3)] * 3)) == 1
    assert policy.probabilities(FIRST).tolist() == [[0.025, 0.975]]
    np.testing.assert_allclose(policy.memory["mean"][0, 0, 0], CROSSED)


@pytest.mark.parametrize(("strays", "nearest"), [(0.02, 0), (0.15, 1), (0.3, 2)])
def test_it_infers_the_mixture(strays, nearest):
    policy = tracker(cases=30)
    play(policy, CROSSED, [0] * 150, strays)
    assert policy.memory["belief"].sum(axis=(0, 1, 2, 3, 5)).argmax() == nearest


@pytest.mark.parametrize(("stay", "nearest"), [(120, 0), (10, 1)])
def test_it_infers_how_often_things_change(stay, nearest):
    policy = tracker(cases=30)
    play(policy, CROSSED, np.arange(120) // stay % 2)
    assert policy.memory["belief"].sum(axis=(0, 1, 2, 3, 4)).argmax() == nearest


def test_it_infers_the_noise_and_still_follows_changes():
    policy = tracker(cases=40)
    chances = play(policy, CROSSED, [0] * 50 + [1] * 50, noise=0.2)
    noise = policy.memory["scatter"][:, 0, 0] / policy.memory["repeats"][:, 0, 0]
    assert np.sqrt(np.median(noise)) == pytest.approx(0.2, abs=0.04)
    assert chances[30:50, 0].mean() > 0.85
    assert chances[70:, 1].mean() > 0.85


def test_looking_ahead_finds_a_return_that_the_current_action_hides():
    hidden, prevailing = [[0.4, 0.0], [-0.4, 0.0]], [0] * 30 + [1] * 30 + [0] * 12
    myopic, curious = (play(tracker(40, horizon=h), hidden, prevailing) for h in (0, 12))
    assert curious[-4:, 0].mean() > myopic[-4:, 0].mean() + 0.2


def test_a_reward_that_both_situations_pay_is_no_evidence_for_either():
    policy = tracker()
    tell(policy, [(0, 1.0)] * 10 + [(1, 0.3)] + [(0, 1.0)] * 20 + [(0, -0.4)] * 6 + [(1, 0.3)] * 60)
    first, second = policy.memory["belief"][0, 0, 0].sum(axis=(1, 2))
    assert first / (first + second) > 0.4


def test_it_follows_the_best_of_five_actions_and_keeps_exploring():
    table = [[-0.4, 0.7, 0.0, 0.2, -0.1], [0.1, -0.3, 0.0, -0.4, 0.6]]
    chances = play(tracker(cases=20, actions=5), table, [0] * 60 + [1] * 60)
    assert chances[45:60, 1].mean() > 0.8
    assert chances[-15:, 4].mean() > 0.8
    assert chances.min() >= 0.05 / 5 - 1e-12


def test_it_relearns_when_there_are_more_situations_than_it_has_room_for():
    policy = tracker(cases=20, actions=3)
    play(policy, [[0.6, -0.2, -0.6], [-0.4, 0.3, -0.6]], [0] * 40 + [1] * 40)
    assert play(policy, [[-0.8, -0.8, 0.8]] * 2, [0] * 100)[-20:, 2].mean() > 0.8


def test_contexts_are_kept_apart():
    policy = tracker(contexts=2)
    tell(policy, [(0, -0.5), (1, 0.5)] * 5, context=1)
    assert policy.probabilities(FIRST).tolist() == [[0.5, 0.5]]
    assert policy.probabilities(FIRST + 1).tolist() == [[0.025, 0.975]]


@pytest.mark.parametrize("extreme", [{"hypotheses": 1}, {"situations": 4, "tie": 1, "span": 1}])
def test_extreme_settings_keep_a_proper_belief(extreme):
    policy = tracker(cases=5, noise=1e-3, revision=0, **extreme)
    play(policy, [[1, -1], [-1, 1]], np.arange(200) // 50 % 2, noise=0.3)
    np.testing.assert_allclose(policy.memory["belief"].sum(axis=(1, 2, 3, 4, 5)), 1)


@pytest.mark.parametrize("bad", [{"strays": []}, {"hazards": [0]}, {"noise": 0}, {"situations": 1}])
def test_settings_that_could_divide_by_zero_are_refused(bad):
    with pytest.raises(ValidationError):
        tracker(**bad)
