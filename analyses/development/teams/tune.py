"""Tune every learner of `teams` by the same search, on the first 400 seeds of an action table.

Usage: python tune.py ACTION_TABLE [ARM]... > tuning.csv

It prints one CSV row for each arm. The search maximises the mean damage of all four phases, so
that nothing is gained by learning little before the change.
"""

import csv
import sys
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution

from tacstats.protocol.parse import check_protocol
from tacstats.simulation.cached import read_candidates
from tacstats.simulation.columns import Tables
from tacstats.simulation.plan import Plan, make_plan
from tacstats.simulation.selection import select
from tacstats.simulation.trials import play_trials

SEEDS, POPULATION, GENERATIONS = 400, 24, 15
# Each parameter as a function of a search coordinate from 0 to 1.
REFERENCE = {
    "temperature": lambda u: 0.005 * 200**u,
    "decay": lambda u: 1 - 0.001 * 500**u,
    "learning_rate": lambda u: 0.05 + 0.95 * u,
    "largest_step": lambda u: 0.05 * 40**u,
    "exploration": lambda u: 0.05 * 8**u,
}
GAUSSIAN = {
    "level": lambda u: u,
    "tactic": lambda u: 0.6 * u,
    "combination": lambda u: 0.6 * u * u,
    "noise": lambda u: 0.05 * 10**u,
    "bonus": lambda u: 3 * u,
    "retention": lambda u: 1 - 0.003 * 70**u,
    "surprise_retention": lambda u: u,
}
TEAM = {"kind": "team-gaussian", "tactics": [2, 2, 2], "exploration": 0.05}
# Exact rewards hardly constrain these, and a free search picks values that fail under noise. The
# limits on `noise` and `retention` above have the same reason.
TEAM |= {"noise_rate": 0.2, "surprise": 3}
PLAIN_FILTER = {"noise_rate": 0, "surprise": 1e9, "surprise_retention": 0}
# Each arm's roles, the parameters that define it, and the space in which the others are sought.
ARMS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "candidate": ("joint", TEAM, GAUSSIAN),
    "no-bonus": ("joint", TEAM | {"bonus": 0}, GAUSSIAN),
    "more-uniform": ("joint", TEAM | {"exploration": 0.16}, GAUSSIAN),
    "no-sharing": ("joint", TEAM | {"tactic": 0}, GAUSSIAN),
    "additive": ("joint", TEAM | {"combination": 0}, GAUSSIAN),
    "own-credit": ("independent", TEAM | {"tactics": [2], "combination": 0}, GAUSSIAN),
    "no-surprise": ("joint", TEAM | PLAIN_FILTER, GAUSSIAN),
    "independent-retuned": ("independent", {"kind": "reference"}, REFERENCE),
    "joint-retuned": ("joint", {"kind": "reference"}, REFERENCE),
}


def lone_arm(policy: dict[str, Any], roles: str) -> Plan:
    """The study's group, admission and phases, played by one arm."""
    document = tomllib.loads(Path(__file__).with_name("tables.toml").read_text())
    each = {"rounds": 32, "arms": ["arm"]}
    document["simulation"] |= {
        "policies": {"policy": policy},
        "arms": {"arm": {"policy": "policy", "roles": roles}},
        "phases": {
            "train": each | {"situations": "A"},
            "switch": each | {"situations": "B", "parent": "train"},
            "return": each | {"situations": "A", "parent": "switch"},
            "sham": each | {"situations": "A", "parent": "train"},
        },
    }
    return make_plan(check_protocol(document, name="tuning"))


def admitted_cases(table: Path) -> Tables:
    """The selected candidate of each tuning seed."""
    plan = lone_arm({"kind": "uniform"}, "joint")
    known = read_candidates(table, plan)["squad"]
    known = known.take(np.flatnonzero(np.isin(known.seed, np.unique(known.seed)[:SEEDS])))
    chosen = select(plan, {"squad": known})["selection"]
    wanted = np.repeat(chosen["candidate"], chosen["candidates"])
    return select(plan, {"squad": known.take(np.flatnonzero(known.candidate == wanted))})


def tune(arm: str, cases: Tables) -> tuple[dict[str, Any], float, int]:
    """An arm's best policy, its mean damage and the number of policies tried."""
    roles, fixed, space = ARMS[arm]
    free = {name: scale for name, scale in space.items() if name not in fixed}

    def policy(point: np.ndarray) -> dict[str, Any]:
        pairs = zip(free.items(), point, strict=True)
        return fixed | {name: round(float(scale(u)), 4) for (name, scale), u in pairs}

    def loss(point: np.ndarray) -> float:
        fights = play_trials(lone_arm(policy(point), roles), cases, True, 1)["fights"]
        return -float(fights["damage"].mean())

    random = np.random.default_rng(0)
    found = differential_evolution(
        loss,
        [(0, 1)] * len(free),
        init=random.random((POPULATION, len(free))),
        maxiter=GENERATIONS,
        tol=0,
        polish=False,
        rng=random,
    )
    return policy(found.x), -found.fun, found.nfev


if __name__ == "__main__":
    cases = admitted_cases(Path(sys.argv[1]))
    out = csv.writer(sys.stdout, lineterminator="\n")
    out.writerow(["arm", "tried", "damage", "parameters"])
    for arm in sys.argv[2:] or ARMS:
        best, damage, tried = tune(arm, cases)
        written = ", ".join(f"{name} = {value!r}" for name, value in best.items())
        out.writerow([arm, tried, f"{damage:.2f}", written])
        sys.stdout.flush()
