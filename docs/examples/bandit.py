"""Runs two epsilon-greedy bandits on a task that flips halfway, and writes a study's tables."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

ACTIONS = ["left", "right"]
STEP_SIZES = {"quick": 0.5, "slow": 0.15}
ROUNDS, EPSILON = 60, 0.1

fights, tables = [], []
for seed in range(1, 21):
    world = np.random.default_rng(seed)
    high, low = world.uniform(6, 10), world.uniform(1, 4)
    payoffs = {"before": [high, low], "after": [low, high]}
    for situation, row in payoffs.items():
        for action, payoff in zip(ACTIONS, row, strict=True):
            tables.append(
                {"seed": seed, "situation": situation, "action": action, "payoff": payoff}
            )
    for arm, step_size in STEP_SIZES.items():
        rng = np.random.default_rng([seed, 1])  # Both arms get the same random numbers.
        estimates = np.full(2, 5.0)
        for phase, situation in [("learn", "before"), ("flip", "after")]:
            for round_ in range(1, ROUNDS + 1):
                chances = np.full(2, EPSILON / 2)
                chances[estimates.argmax()] += 1 - EPSILON
                choice = rng.choice(2, p=chances)
                payoff = payoffs[situation][choice]
                estimates[choice] += step_size * (payoff - estimates[choice])
                keys = {"seed": seed, "arm": arm, "phase": phase, "round": round_}
                played = {"situation": situation, "action": ACTIONS[choice], "payoff": payoff}
                fights.append(keys | played | {"p_left": chances[0], "p_right": chances[1]})

folder = Path(sys.argv[1])
folder.mkdir()
pd.DataFrame(fights).to_csv(folder / "fights.csv", index=False)
pd.DataFrame(tables).to_csv(folder / "action_tables.csv", index=False)
