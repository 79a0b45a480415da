"""Checking a batch's snapshots: counters, random state and memory, and where branches start."""

import math
from itertools import groupby

import numpy as np

from tacstats.simulation.policy import Floats, Integers
from tacstats.simulation.verifier.comparing import StoredTable, differs
from tacstats.simulation.verifier.fights import Replay
from tacstats.simulation.verifier.findings import Checked

Arrays = dict[tuple[int, str], Floats]  # By role and name, shaped (cases, numbers).


def check_snapshots(stored: StoredTable, replays: list[Replay]) -> None:
    """Hold snapshots whose keys are the declared ones against the reconstruction."""
    plan, columns, findings = stored.plan, stored.columns, stored.findings
    rows: list[Integers] = []  # For each replay, shaped (cases, moments).
    for group, members in groupby(replays, lambda replay: replay.run.group):
        in_group = np.flatnonzero(columns["group"] == plan.labels["group"][group])
        rows.extend(in_group.reshape(-1, len(list(members)), 2).swapaxes(0, 1))

    names = ("fights", "stream", "draws", "layout", "size")
    expected = {name: np.zeros_like(columns[name]) for name in names}
    for replay, own in zip(replays, rows, strict=True):
        run, played = replay.run, np.array([0, replay.run.phase.rounds])
        expected["fights"][own] = run.fights_before + played
        expected["stream"][own] = replay.stream[:, None]
        expected["draws"][own] = run.draws_before + played * len(run.roles)
        expected["layout"][own] = plan.labels["layout"][run.layout]
        expected["size"][own] = run.memory_size
    sizes = expected.pop("size")
    stored.compare(expected)
    if len(misfits := np.flatnonzero(sizes != columns["size"])):
        for row in misfits.tolist():
            stored.report(row, "memory", f"{columns['size'][row]} numbers", sizes[row])
        return

    offsets = np.cumsum(sizes) - sizes
    ends: list[Arrays] = []
    for replay, own in zip(replays, rows, strict=True):
        start, end = (_unpack(replay, columns["memory"], offsets[moment]) for moment in own.T)
        inherited = {} if replay.parent is None else ends[replay.parent]
        for (role, name), found in start.items():
            # What a branch inherits is a copy of stored numbers, so no rounding is allowed.
            trace = replay.traces[role]
            copied = trace.parent is not None and (role, name) in inherited
            wanted = inherited[role, name] if copied else trace.start[name]
            _compare(stored, replay, own[:, 0], (role, name), found, wanted, exact=copied)
        for (role, name), found in end.items():
            wanted = replay.traces[role].end[name]
            _compare(stored, replay, own[:, 1], (role, name), found, wanted, exact=False)
        ends.append(end)
        findings.checked[Checked.SNAPSHOTS] += own.size
        findings.checked[Checked.BRANCHES] += 0 if replay.parent is None else len(own)


def _unpack(replay: Replay, memory: Floats, offsets: Integers) -> Arrays:
    arrays, stop = {}, 0
    for role, shapes in enumerate(replay.run.shapes):
        for name, shape in shapes.items():
            cells = np.arange(stop, stop := stop + math.prod(shape))
            arrays[role, name] = memory[offsets[:, None] + cells]
    return arrays


def _compare(
    stored: StoredTable,
    replay: Replay,
    rows: Integers,
    array: tuple[int, str],
    found: Floats,
    wanted: Floats,
    *,
    exact: bool,
) -> None:
    """Report the first wrong number of one array in each case."""
    wanted = wanted.reshape(found.shape).astype(float)
    wrong = differs(found, wanted, exact=exact)
    role, name = array
    for case in np.flatnonzero(wrong.any(axis=1)):
        cell = wrong[case].argmax()
        index = [int(i) for i in np.unravel_index(cell, replay.run.shapes[role][name])]
        column = f"memory, {name}{index or ''} of {list(replay.run.roles)[role]}"
        stored.report(rows[case], column, found[case, cell], wanted[case, cell])
        stored.findings.unlisted += int(wrong[case].sum()) - 1
