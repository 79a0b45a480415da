"""How much an interval rests on single seeds."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tacstats.inference.bounds import t_quantile
from tacstats.inference.intervals import Interval, sample_intervals
from tacstats.inference.methods import Method, check_resamples, resamples_used, tail_probability
from tacstats.inference.sample import Floats, Sample, as_numbers, as_sample

MAX_EXACT_SEEDS = 64
# With so few distinct values, bounds move in jumps that no shift can follow.
FEW_VALUES = 8
# Removing a seed with this share of the squared deviations changes the sample's shape.
INFLUENTIAL_SHARE = 0.05
INFLUENCE_ROUNDS = 3
# A large family needs many resamples for each of many intervals, a cost that grows as its square.
MAX_EXACT_RESAMPLES = 100_000


@dataclass(frozen=True, repr=False, eq=False)
class LeaveOneOut:
    """The mean and bounds without each seed in turn.

    Attributes
    ----------
    mean, lower, upper
        Entry ``i`` leaves out seed ``i``, in the order given.
    exact
        Whether every entry is what `mean_interval` gives on the remaining seeds.
    """

    mean: Floats
    lower: Floats
    upper: Floats
    exact: bool

    def __repr__(self) -> str:
        ranges = [
            f"{name} {values.min():.6g} to {values.max():.6g}"
            for name, values in [("mean", self.mean), ("lower", self.lower), ("upper", self.upper)]
            if len(values)
        ]
        return f"LeaveOneOut({', '.join([*ranges, f'n={len(self.mean)}', f'exact={self.exact}'])})"


def leave_one_out(
    differences: ArrayLike,
    *,
    level: float = 0.95,
    method: Method = "envelope",
    resamples: int | None = None,
    seed: int = 0,
    scale: float | None = None,
) -> LeaveOneOut:
    """Find the mean and interval that would result from removing each seed alone.

    Up to 64 seeds or 8 distinct values, each interval is computed afresh. With more, that is done
    only for seeds that hold at least 5% of the squared deviations, or do once such seeds are set
    aside. For the rest, each bound ``b`` of the whole sample moves with the mean ``m`` and standard
    error ``s``: ``b[i] = m[i] + (b - m) s[i] / s``. Past 100,000 resamples, only the lowest and the
    highest seed are computed afresh. Means and t intervals are always exact.

    Parameters
    ----------
    differences, level, method, resamples, seed, scale
        As in `mean_interval`.

    Returns
    -------
    LeaveOneOut

    Examples
    --------
    >>> leave_one_out([1, 2, 3, 10], method="percentile").upper
    array([10., 10., 10.,  3.])
    """
    check_resamples(method, level, resamples)
    values = as_numbers(differences, "differences")
    sample, order = as_sample(values, scale), np.argsort(values)
    values, settings = values[order], (level, method, resamples, seed)
    # Equal seeds leave the same sample behind, so one of each value is enough.
    _, firsts, kinds = np.unique(values, return_index=True, return_inverse=True)
    if sample.constant:
        firsts, kinds = firsts[:1], np.zeros_like(kinds)
    costly = (resamples_used(method, level, resamples) or 0) > MAX_EXACT_RESAMPLES
    if len(firsts) <= FEW_VALUES or (sample.n <= MAX_EXACT_SEEDS and not costly):
        results, afresh = np.empty((3, sample.n)), np.full(sample.n, True)
    else:
        results = _shifted(sample, sample_intervals([sample], *settings)[0])
        afresh = np.isin(kinds, kinds[[0, -1]]) if costly else _influential(sample.unit_values)
    chosen = np.unique(kinds[afresh])
    reduced = [as_sample(np.delete(values, first), scale) for first in firsts[chosen]]
    for kind, interval in zip(chosen, sample_intervals(reduced, *settings), strict=True):
        results[:, kinds == kind] = [[interval.mean], [interval.lower], [interval.upper]]
    mean, lower, upper = results[:, np.argsort(order)]
    return LeaveOneOut(mean, lower, upper, exact=method == "t" or bool(afresh.all()))


def _influential(values: Floats) -> NDArray[np.bool_]:
    """Mark seeds that dominate the variance, of the sample or of resamples that lack such seeds."""
    marked = np.full(len(values), False)
    for _ in range(INFLUENCE_ROUNDS):
        rest = values[~marked]
        if len(rest):
            squares = (rest - rest.mean()) ** 2
            marked[~marked] = squares >= INFLUENTIAL_SHARE * squares.sum()
    return marked


def _shifted(sample: Sample, whole: Interval) -> Floats:
    """Give shifted means and bounds, in the sample's sorted order."""
    n = sample.n
    deviations = sample.unit_values - sample.unit_values.mean()
    shares = deviations**2 / np.sum(deviations**2)
    means = sample.mean - sample.span * deviations / (n - 1)
    # The floor keeps an unbounded side from becoming infinity times zero.
    remaining = np.maximum(1 - shares * n / (n - 1), 1e-30)
    stretch = np.sqrt(remaining) * math.sqrt(n / (n - 2))
    if whole.method != "percentile":
        tail = tail_probability(whole.level)
        stretch *= t_quantile(tail, n - 1) / t_quantile(tail, n)
    results: Floats = means + np.outer(
        [0, whole.lower - whole.mean, whole.upper - whole.mean], stretch
    )
    results[np.abs(results) <= sample.tolerance] = 0
    return results
