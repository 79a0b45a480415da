"""Every figure that the two original studies (Tactical Air) published, from their raw tables."""

import numpy as np
import pytest

import tacstats


@pytest.fixture(scope="module")
def opportunity(original):
    return tacstats.analyze(original / "opportunity")


@pytest.fixture(scope="module")
def forgetting(original):
    return tacstats.analyze(original / "forgetting")


def printed(*figures, decimals=2):
    return pytest.approx(figures, abs=0.5001 * 10**-decimals)


def check_contrast(results, name, means, bounds=()):
    rows = results.contrasts.query("name == @name")[: len(means)]
    assert tuple(rows["mean"]) == printed(*means)
    for row, (lower, upper) in zip(rows.itertuples(), bounds, strict=False):
        # Both sets of bounds have Monte Carlo error, and theirs are rounded.
        assert row.lower == pytest.approx(lower, abs=4.5 * row.lower_error + 0.03)
        assert row.upper == pytest.approx(upper, abs=4.5 * row.upper_error + 0.03)


def test_opportunity_admission_and_verdicts(opportunity):
    admission = opportunity.admission
    assert admission["qualified"].tolist() == [58, 116, 118, 138, 116, 52]
    assert admission["selected"].tolist() == [15, 16, 16, 16, 16, 15]
    assert admission[["candidates", "seeds"]].sum().tolist() == [3072, 96]
    assert admission["unselected_seeds"][0] == ["22001"]
    assert (
        opportunity.decisions["verdict"].tolist() == ["pass"] * 3 + ["inconclusive"] + ["pass"] * 2
    )
    assert opportunity.families["level"].tolist() == pytest.approx([1 - 0.05 / 6, 0.95])
    assert opportunity.warnings == []


@pytest.mark.parametrize(
    ("name", "means", "bounds"),
    [
        (
            "learning",
            [8.25, 11.39, 6.21, 3.29],
            [(4.75, 12.58), (6.21, 17.39), (4.15, 8.67), (-0.87, 8.95)],
        ),
        ("terrain", [3.23, 4.00], [(2.23, 4.36), (2.90, 5.35)]),
        ("terrain-over-shuffled", [3.42, 3.73], []),
        ("sham", [0.15, 0.02, 0.00, -0.41], []),
        ("stale-memory", [-0.90, -1.76, -1.52], []),
        ("return-memory", [-3.73, -2.20, -0.63], []),
        ("independent-learning", [8.31], [(4.46, 12.76)]),
        ("joint-over-independent", [-3.85], [(-6.23, -1.41)]),
    ],
)
def test_opportunity_contrasts(opportunity, name, means, bounds):
    check_contrast(opportunity, name, means, bounds)


def test_opportunity_recovery_and_choices(opportunity):
    recovery = opportunity.recovery.set_index("arm")
    online = recovery.loc[["online", "independent-online"]]
    assert online["displaced"].tolist() == [15, 16, 16, 13, 13]
    assert online["recovered"].tolist() == [14, 16, 15, 2, 10]
    assert tuple(online["restricted_checks"]) == printed(17.4, 14.7, 16.9, 29.6, 16.7, decimals=1)
    assert recovery.loc["frozen", "recovered"].sum() == 0
    reset = recovery.loc["reset", "restricted_checks"][:3]
    assert (reset.min(), reset.max()) == printed(9.6, 9.9, decimals=1)
    optimal = (
        opportunity.regret.query("phase == 'test'").groupby("arm")["optimal_probability"].mean()
    )
    assert tuple(optimal[["pooled", "shuffled", "terrain"]]) == printed(0.5, 0.5, 0.71)
    assert (opportunity.contrasts.query("name == 'return-memory'")["upper"][:3] < 0).all()
    assert (opportunity.contrasts.query("name == 'return-learning'")["lower"] > 0).all()


def test_a_gain_in_damage_is_a_loss_of_realized_regret(opportunity):
    realized = opportunity.regret.query("phase == 'switch'").set_index("arm")["realized"]
    gains = opportunity.contrasts.query("name == 'learning'")["mean"].to_numpy()
    np.testing.assert_allclose(
        realized["frozen"].to_numpy() - realized["online"].to_numpy(), 32 * gains
    )


@pytest.mark.parametrize(
    ("name", "means", "bounds"),
    [
        ("full-reset-gain", [-0.37, -0.48, -0.92], [(-0.98, 0.11), (-1.00, -0.09), (-1.96, -0.18)]),
        ("selective-gain", [-0.30, -0.43, -0.69], [(-0.84, 0.18), (-0.97, 0.03), (-1.52, -0.10)]),
        (
            "full-reset-stable",
            [-3.22, -0.94, -0.50],
            [(-6.28, -1.17), (-1.96, -0.23), (-1.10, -0.07)],
        ),
        (
            "selective-stable",
            [-4.37, -0.71, -0.35],
            [(-8.25, -1.55), (-1.95, 0.02), (-0.77, -0.07)],
        ),
        ("abrupt-learning", [3.50, 6.08, 6.70], [(2.45, 4.78), (4.23, 8.24), (4.16, 9.59)]),
        ("abrupt-privileged", [0.35, 0.54, 0.33], []),
        ("recurring-privileged", [1.08, 1.30, 0.56], []),
        ("stable-privileged", [0, 0, 0], [(0, 0)] * 3),
        ("recurring-frozen", [0.45], []),
    ],
)
def test_forgetting_contrasts(forgetting, name, means, bounds):
    check_contrast(forgetting, name, means, bounds)


def test_forgetting_admission_and_verdicts(forgetting):
    assert forgetting.admission["qualified"].tolist() == [62, 121, 145]
    assert forgetting.admission["selected"].tolist() == [16] * 3
    assert forgetting.decisions["verdict"].tolist() == ["fail"] * 6
    assert forgetting.gates.query("holds")["name"].tolist() == ["enough seeds"] * 6
    assert tuple(forgetting.rates["value"]) == printed(6.05, 3.13, 3.13, 4.98, 3.13, 2.93)
    privileged = forgetting.contrasts.query("name in ['abrupt-privileged', 'recurring-privileged']")
    assert (privileged["lower"] > 0).all()


def test_forgetting_detection(forgetting):
    detection = forgetting.detection
    totals = (
        detection.query("phase != 'stable'").groupby("arm")[["windows", "detected", "alarms"]].sum()
    )
    assert totals.to_numpy().tolist() == [[192, 190, 516], [192, 190, 506]]
    stable = detection.query("phase == 'stable'").groupby("arm")[["false_alarms", "fights"]].sum()
    assert stable.to_numpy().tolist() == [[126, 3072], [113, 3072]]
    abrupt = detection.query("phase == 'abrupt' and arm == 'full-reset'")
    assert tuple(abrupt["delay"]) == printed(7.5, 5.75, 5.88)


def test_forgetting_recovery(forgetting):
    abrupt = forgetting.recovery.query("phase == 'abrupt'").set_index("arm")
    assert tuple(abrupt["restricted_checks"]["full-reset"]) == printed(27.6, 23.1, 25.9, decimals=1)
    assert tuple(abrupt["restricted_checks"]["online"]) == printed(22.6, 18.0, 20.7, decimals=1)
    censored = abrupt["displaced"] - abrupt["recovered"]
    assert (censored["full-reset"].tolist(), censored["online"].sum()) == ([2, 1, 0], 0)
