"""Time `paired_interval` against `scipy.stats.bootstrap(paired=True)`.

Every contender runs in fresh processes that have imported SciPy and done nothing else. A first
call has no cached resamples or FFT plans; later calls are on new data. Times are elapsed medians.
"""

import json
import os
import resource
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np

LAUNCHER = Path(__file__).with_name("launch.py")

RESAMPLES = 24_000
TARGETS = {
    ("percentile", 16): 4,
    ("percentile", 10_000): 100,
    ("envelope", 16): 2,
    ("envelope", 10_000): 2,
}
# By seeds: the processes started, and the calls in each.
EFFORT = {16: (5, 21), 10_000: (1, 3)}


def outcomes(data, seeds, rng):
    """Draw treatment and control; on the lattice, as means of whole numbers over 64 rounds."""
    control = rng.normal(50, 10, seeds)
    arms = np.array([control + rng.normal(2, 5, seeds), control])
    return np.rint(64 * arms) / 64 if data == "lattice" else arms


def run_here(contender, data, seeds):
    from scipy import stats

    from tacstats.inference.pairing import paired_interval

    def call(treatment, control):
        if contender != "scipy":
            resamples = RESAMPLES if contender == "envelope" else None
            return paired_interval(treatment, control, method=contender, resamples=resamples)
        return stats.bootstrap(
            (treatment, control),
            lambda treated, untreated, axis: np.mean(treated - untreated, axis=axis),
            paired=True,
            n_resamples=RESAMPLES,
            method="percentile",
            # All at once, SciPy needs gigabytes at 10,000 seeds and is slower.
            batch=None if seeds == 16 else 1000,
            rng=0,
        )

    rng, seconds = np.random.default_rng(0), []
    for _ in range(EFFORT[seeds][1]):
        arms = outcomes(data, seeds, rng)
        start = time.perf_counter()
        call(*arms)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
    return {"first call": seconds[0], "later calls": np.median(seconds[1:]), "peak": megabytes}


def run_fresh(contender, data, seeds):
    command = [sys.executable, "-S", LAUNCHER, os.devnull, sys.executable, __file__]
    command += [contender, data, str(seeds)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(EFFORT[seeds][0])]
    return {key: float(np.median([run[key] for run in runs])) for key in runs[0]}


def measure():
    """Give one record per method, size, kind of data and state of the caches."""
    records = []
    for seeds, data in product(EFFORT, ["lattice", "continuous"]):
        baseline = run_fresh("scipy", data, seeds)
        for method in ["percentile", "envelope"]:
            ours = run_fresh(method, data, seeds)
            records += [
                {
                    "name": f"{method}, {seeds:,} seeds, {data}, {calls}",
                    "ours_seconds": ours[calls],
                    "baseline_seconds": baseline[calls],
                    "target_ratio": TARGETS[method, seeds],
                    "peak_mb": ours["peak"],
                }
                for calls in ["first call", "later calls"]
            ]
    return records


if __name__ == "__main__":
    print(json.dumps(run_here(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
