import math

import numpy as np
import pytest

from tacstats import InputError, detection_windows, first_recovery, recovery_windows


@pytest.mark.parametrize(
    ("acceptable", "expected"),
    [
        ("111", (False, 3, True, 3)),
        ("0110111", (True, 7, True, 7)),
        ("0110110", (True, 7, False, 8)),
        ("11", (False, 2, False, 3)),
    ],
)
def test_recovery_ends_the_first_run_of_three(acceptable, expected):
    window = first_recovery([int(mark) for mark in acceptable])
    assert (window.displaced, window.checks, window.recovered, window.restricted_checks) == expected


def test_a_streak_does_not_carry_into_the_next_window():
    values = [[1, 0]] * 2 + [[0, 1]] * 2
    first, second = recovery_windows(values, values)
    assert (first.start, first.recovered, second.start, second.recovered) == (1, False, 3, False)


def test_a_tie_keeps_the_previous_leader():
    values = [[2, 1], [0.1 + 0.2, 0.3], [2, 1], [0.3, 0.1 + 0.2], [1, 2]]
    windows = recovery_windows(values, [0.5, 0.5], before=[3, 0])
    assert [window.start for window in windows] == [5]


def test_the_threshold_itself_is_acceptable():
    (window,) = recovery_windows([[0, 0.3]] * 3, [0.35, 0.65])
    assert not window.displaced


def _plain_windows(values, chances, before, consecutive):
    leaders, windows = set(np.flatnonzero(before == before.max())), []
    for number, (row, p) in enumerate(zip(values, chances, strict=True), 1):
        best = set(np.flatnonzero(row == row.max()))
        if not leaders & best:
            windows.append((number, []))
        leaders = leaders & best or best
        if windows:
            windows[-1][1].append(row.max() - p @ row <= 0.35 * np.ptp(row) + 1e-12)
    for start, marks in windows:
        ends = range(consecutive, len(marks) + 1)
        yield start, next((e for e in ends if all(marks[e - consecutive : e])), len(marks) + 1)


@pytest.mark.parametrize("seed", range(30))
def test_windows_agree_with_a_plain_loop_in_any_order_of_actions(seed):
    rng = np.random.default_rng(seed)
    values = np.repeat(rng.integers(3, size=(20, 3)), rng.integers(1, 5, 20), axis=0)
    chances, before = rng.dirichlet(np.ones(3), len(values)), rng.integers(3, size=3)
    consecutive, order = 1 + seed % 3, rng.permutation(3)
    windows = recovery_windows(
        values[:, order], chances[:, order], before=before[order], consecutive=consecutive
    )
    expected = list(_plain_windows(values, chances, before, consecutive))
    assert [(window.start, window.restricted_checks) for window in windows] == expected


def test_an_alarm_counts_only_for_its_own_window():
    missed, found = detection_windows([1, 0, 0, 1, 1], changes=[4, 2])
    assert (missed.start, missed.length, missed.detected, math.isnan(missed.delay)) == (
        2,
        2,
        False,
        True,
    )
    assert (found.start, found.delay) == (4, 1)
    assert detection_windows([1, 0], changes=[]) == []


@pytest.mark.parametrize(("alarms", "changes"), [([0, 1], [0]), ([0, 1], [3]), ([0, 2], [1])])
def test_bad_alarms_or_changes_are_refused(alarms, changes):
    with pytest.raises(InputError):
        detection_windows(alarms, changes)
