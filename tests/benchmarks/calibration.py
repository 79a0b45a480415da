"""Measure how often each interval method misses a known mean, on each side. Prints Markdown.

Usage: python tests/benchmarks/calibration.py [FOLDER OF THE ORIGINAL STUDIES]
"""

import sys
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tacstats.inference.intervals import sample_intervals
from tacstats.inference.methods import percent
from tacstats.inference.sample import as_sample

ORIGINAL = Path(__file__).resolve().parents[3] / "shared" / "original"
LEVELS = (0.95, 1 - 0.05 / 6)
METHODS = ("envelope", "t", "percentile")
TARGET_TRIALS, OTHER_TRIALS = 48_000, 12_000
TRIALS_PER_BOOTSTRAP_SEED = 40
# The percentile method is the slowest and has no target, so it runs on a share of the trials.
PERCENTILE_SHARE = 4


@dataclass(frozen=True)
class Population:
    name: str
    seeds: int
    draw: Callable  # From a generator and a shape, to differences and their true mean.
    limit: float | None = None  # The envelope's target, as a multiple of the nominal miss rate.


def normal(rng, shape):
    return rng.normal(size=shape), 0


def rare_harm(rng, shape):
    return -12.0 * (rng.random(shape) < 0.1), -1.2


def mostly_zero(rng, shape):
    return rng.exponential(size=shape) * (rng.random(shape) < 0.3), 0.3


def binary(rng, shape):
    return rng.binomial(1, 0.7, shape) - rng.binomial(1, 0.5, shape), 0.2


SYNTHETIC = [
    *(Population("normal", seeds, normal, limit=1.2) for seeds in (5, 8, 16, 64)),
    Population("heavy-tailed (t, 3 df)", 16, lambda rng, shape: (rng.standard_t(3, shape), 0)),
    Population("exponential", 16, lambda rng, shape: (rng.exponential(size=shape), 1), limit=2),
    Population(
        "exponential, negated", 16, lambda rng, shape: (-rng.exponential(size=shape), -1), limit=2
    ),
    Population("lognormal", 16, lambda rng, shape: (rng.lognormal(size=shape), np.exp(0.5))),
    Population("70% zero, else exponential", 16, mostly_zero),
    Population("90% zero, else -12", 16, rare_harm),
    Population("binary, 70% against 50%", 16, binary),
]


def study_populations(folder):
    """Treat each primary contrast's per-seed differences, group by group, as a population."""
    for study in ("opportunity", "forgetting"):
        protocol = tomllib.loads((folder / study / "protocol.toml").read_text())
        fights = pd.read_csv(folder / study / "fights.csv", low_memory=False)
        for name, contrast in protocol["contrasts"].items():
            if contrast["family"] == "primary":
                yield Population(f"{study}: {name}", 16, resampler(differences(fights, contrast)))


def differences(fights, contrast):
    rows = fights[fights["phase"].isin(contrast["phases"])]
    if "groups" in contrast:
        rows = rows[rows["group"].isin(contrast["groups"])]
    by_phase = rows.groupby(["group", "seed", "arm", "phase"])["damage"].mean()
    means = by_phase.groupby(["group", "seed", "arm"]).mean().unstack("arm")
    gains = means[contrast["treatment"]] - means[contrast["control"]]
    return [group.to_numpy() for _, group in gains.groupby("group")]


def resampler(groups):
    def draw(rng, shape):
        values = groups[rng.integers(len(groups))]
        return rng.choice(values, shape), values.mean()

    return draw


def miss_rates(population, level):
    """Give each method's shares of trials wholly above the mean, wholly below it and unbounded."""
    rng = np.random.default_rng([population.seeds, *population.name.encode()])
    trials = TARGET_TRIALS if population.limit else OTHER_TRIALS
    outcomes = {method: [] for method in METHODS}
    for seed in range(trials // TRIALS_PER_BOOTSTRAP_SEED):
        rows, truth = population.draw(rng, (TRIALS_PER_BOOTSTRAP_SEED, population.seeds))
        samples = [as_sample(row) for row in rows]
        for method in METHODS:
            some = samples[::PERCENTILE_SHARE] if method == "percentile" else samples
            outcomes[method] += [
                (
                    one.lower > truth + 1e-9,
                    one.upper < truth - 1e-9,
                    one.upper - one.lower == np.inf,
                )
                for one in sample_intervals(some, level, method, None, seed)
            ]
    return {method: np.mean(outcomes[method], axis=0) for method in METHODS}


def table_row(population, level):
    rates = miss_rates(population, level)
    above, below, unbounded = rates["envelope"]
    ratio = (above + below) / (1 - level)
    verdict = ""
    if population.limit:
        verdict = f" ({'meets' if ratio <= population.limit else 'MISSES'} {population.limit:g})"
    sides = [f"{100 * rates[method][0]:.2f} / {100 * rates[method][1]:.2f}" for method in METHODS]
    cells = [population.name, population.seeds, *sides, f"{ratio:.2f}{verdict}", f"{unbounded:.0%}"]
    return f"| {' | '.join(map(str, cells))} |"


def main():
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ORIGINAL
    populations = list(SYNTHETIC)
    if folder.is_dir():
        populations += study_populations(folder)
    else:
        print("The original studies are absent, so their rows are left out.", file=sys.stderr)
    for level in LEVELS:
        print(f"### {percent(level)}: nominally {50 * (1 - level):.2f}% on each side\n")
        print(f"| differences | seeds | {' | '.join(METHODS)} | envelope / nominal | unbounded |")
        print("| --- |" + " ---: |" * 6)
        for population in populations:
            print(table_row(population, level), flush=True)
        print()


if __name__ == "__main__":
    main()
