"""The built-in policies against the original's records, SciPy and cases worked by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from tacstats.protocol.simulation import PolicyChoice
from tacstats.simulation.kinds import find_recipe
from tacstats.simulation.policies.discounted_thompson import chance_of_best
from tacstats.simulation.policy import Feedback

HERE = np.zeros(1, int)


def build(kind, cases=1, contexts=1, actions=2, **parameters):
    recipe = find_recipe(PolicyChoice(kind=kind, **parameters))
    return recipe.build(cases=cases, contexts=contexts, actions=actions)


def teach(policy, action, *rewards):
    fights = (Feedback(HERE, HERE + action, np.array([r], float), HERE == 0) for r in rewards)
    return [policy.learn(fight) for fight in fights]


def alarms(policy, *rewards):
    return [int(signals.alarm[0]) for signals in teach(policy, 0, *rewards)]


def recorded_runs(path):
    """Each group, phase and arm of an original table, as arrays of (rounds, cases)."""
    fights = pd.read_csv(path)
    for key, rows in fights.groupby(["group", "phase", "arm"], sort=False):
        rows = rows.sort_values(["round", "seed"]).dropna(axis=1)
        names = [column[2:] for column in rows if column.startswith("p_")]
        shape = (rows["round"].max(), -1)
        run = {column: rows[column].to_numpy().reshape(shape) for column in rows}
        run["action"] = rows.action.map(names.index).to_numpy().reshape(shape)
        run["p"] = np.stack([run[f"p_{name}"] for name in names], axis=2)
        yield key, run


def replay(policies, run, context, *, frozen=False, resets=None):
    """The largest error in a probability, and the alarms."""
    error, raised = 0, np.zeros(run["action"].shape, int)
    choices = np.unravel_index(run["action"], [policy.actions for policy in policies])
    for now in range(len(raised)):
        joint = np.ones((raised.shape[1], 1))
        for policy, choice in zip(policies, choices, strict=True):
            if resets is not None:
                policy.reset(resets[now])
            chances = policy.probabilities(context[now])
            joint = (joint[:, :, None] * chances[:, None]).reshape(len(joint), -1)
            fight = Feedback(context[now], choice[now], run["reward"][now], run["observed"][now])
            if not frozen and (signals := policy.learn(fight)):
                raised[now] = signals.alarm
        error = max(error, np.abs(joint - run["p"][now]).max())
    return error, raised


def test_the_learner_gives_the_probabilities_recorded_in_opportunity(original):
    parents = {"switch": "train", "sham": "train", "test": "train", "return": "switch"}
    ends, checked = {}, 0
    for (group, phase, arm), run in recorded_runs(original / "opportunity" / "fights.csv"):
        if arm == "shuffled":  # Its contexts were not recorded.
            continue
        _, cases, actions = run["p"].shape
        kind = "uniform" if arm == "uniform" else "reference"
        sizes = [2, 2, 2] if arm.startswith("independent") else [actions]
        policies = [build(kind, cases, 1 + (arm == "terrain"), size) for size in sizes]
        if phase != "train":
            source = "online" if arm in ("uniform", "reset") else arm.replace("frozen", "online")
            for policy, memory in zip(policies, ends[group, parents[phase], source], strict=True):
                policy.restore(memory)
                policy.reset(np.full(cases, arm == "reset"))
        context = ((run["situation"] == "B") & (arm == "terrain")).astype(int)
        error, _ = replay(policies, run, context, frozen=phase == "test" or "frozen" in arm)
        assert error <= 1e-12, (group, phase, arm)
        ends[group, phase, arm] = [policy.snapshot() for policy in policies]
        checked += context.size
    assert checked == 27_648 - 31 * 64


def test_the_detector_gives_the_alarms_recorded_in_forgetting(original):
    responses = {"full-reset": "full", "selective": "selective"}
    trained, stable = {}, []
    for (group, phase, arm), run in recorded_runs(original / "forgetting" / "fights.csv"):
        policy = build("detector", run["p"].shape[1], response=responses.get(arm, "none"))
        policy.restore(trained.get(group, {}))
        # The privileged arm's timing is the runner's; here its resets are read off the record.
        resets = (run["p"][..., 0] == 0.5) & (arm == "privileged")
        context = np.zeros(resets.shape, int)
        error, raised = replay([policy], run, context, frozen=arm == "frozen", resets=resets)
        assert error <= 1e-12, (group, phase, arm)
        np.testing.assert_array_equal(raised != 0, run["alarm"])
        trained.setdefault(group, policy.snapshot())
        stable += raised[raised != 0].tolist() * ((phase, arm) == ("stable", "full-reset"))
    assert (len(stable), stable.count(1)) == (126, 59)  # As its write-up says.


def test_an_alarm_needs_a_streak_and_keeps_the_newer_half():
    policy = build("detector", window=4)
    assert alarms(policy, 1, 1, 1, 0, 0) == [0, 0, 0, 0, -1]
    assert policy.memory["held"][0, 0].tolist() == [2, 0]
    assert alarms(policy, 1, 1, 1) == [0, 0, 1]


def test_a_difference_of_exactly_the_threshold_counts():
    assert alarms(build("detector", window=2, streak=1), 0.1, 0.3) == [0, 1]  # 0.3 - 0.1 < 0.2


def test_deterioration_only_ignores_a_rise():
    policy = build("detector", window=2, streak=1, deterioration_only=True)
    assert alarms(policy, 0, 1, 0) == [0, 0, -1]


@pytest.mark.parametrize(
    ("response", "kept"), [("full", [0, 0]), ("selective", [0, 1]), ("soft", [0.25, 0.25])]
)
def test_each_response_keeps_its_share_of_the_scores(response, kept):
    policy = build("detector", window=2, streak=1, response=response, factor=0.25)
    plain = build("reference")
    for learner in (policy, plain):
        teach(learner, 1, 0.5)
        teach(learner, 0, 1, 0)
    np.testing.assert_array_equal(policy.memory["score"], plain.memory["score"] * kept)


@pytest.mark.parametrize(("later", "restored"), [(1, True), (0, False)])
def test_a_reversible_alarm_is_undone_when_rewards_return(later, restored):
    policy = build("detector", window=4, streak=1, response="reversible", probation=1)
    plain = build("reference")
    teach(plain, 0, 1, 1, 1, 0)
    assert alarms(policy, 1, 1, 1, 0) == [0, 0, 0, -1]
    assert not policy.memory["score"].any()
    (signals,) = teach(policy, 0, later)
    assert signals.flags["restored"][0] == restored
    assert np.array_equal(policy.memory["score"], plain.memory["score"]) == restored


def test_sliding_ucb_forgets_what_leaves_its_window():
    policy = build("sliding-ucb", window=3, bonus=0.5, exploration=0.1)
    teach(policy, 1, 0.0)
    teach(policy, 0, 1, 1)  # Indices: 1 + 0.5 sqrt(ln 3 / 2) against 0.5 sqrt(ln 3).
    np.testing.assert_allclose(policy.probabilities(HERE), [[0.95, 0.05]])
    teach(policy, 0, 1)
    np.testing.assert_allclose(policy.probabilities(HERE), [[0.05, 0.95]])


def test_thompson_discounts_its_evidence():
    policy = build("discounted-thompson", discount=0.5, noise=1, prior_weight=0.5)
    teach(policy, 0, 1, 1)  # Weight 1.5 + 0.5 and mean 0.75, against weight 0.5 and mean 0.
    assert policy.probabilities(HERE)[0, 0] == pytest.approx(stats.norm.cdf(0.75 / 2.5**0.5))


def test_thompson_quadrature_matches_scipy_for_very_unequal_widths():
    mean, deviation = np.array([0.3, 0.31, -0.2, 0.0, 0.29]), np.array([0.004, 0.05, 0.6, 2, 0.02])

    def best(action):
        def integrand(z):
            x = mean[action] + deviation[action] * z
            return stats.norm.pdf(z) * np.delete(stats.norm.cdf(x, mean, deviation), action).prod()

        steep = np.clip((mean - mean[action]) / deviation[action], -8, 8)
        return integrate.quad(integrand, -9, 9, points=steep, epsabs=1e-11, limit=200)[0]

    expected = [best(action) for action in range(5)]
    np.testing.assert_allclose(chance_of_best(mean[None], deviation[None])[0], expected, atol=1e-7)


def test_exp3s_by_hand():
    policy = build("exp3s", exploration=0.2, sharing=0.1)
    teach(policy, 0, 1)  # From weights of 1: the estimate is 1 / 0.5, and each gains e * 0.1.
    weights = np.array([math.exp(0.2), 1]) + math.e * 0.1
    np.testing.assert_allclose(policy.probabilities(HERE)[0], 0.8 * weights / weights.sum() + 0.1)


@pytest.mark.parametrize(("restart", "counts"), [("action", [0, 1]), ("context", [0, 0])])
def test_cusum_restarts_when_its_walk_crosses_the_threshold(restart, counts):
    policy = build("cusum-ucb", warm_up=2, drift=0.1, threshold=1, restart=restart)
    teach(policy, 1, 0)
    assert alarms(policy, 0.4, 0.6, 0, 0, 0) == [0, 0, 0, 0, -1]  # The walk: 0.4, 0.8, 1.2.
    assert policy.memory["count"][0, 0].tolist() == counts
