"""How much an interval rests on single seeds."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from tacstats.inference.bounds import t_quantile
from tacstats.inference.intervals import Interval, mean_interval
from tacstats.inference.methods import Method, tail_probability
from tacstats.inference.sample import Floats, Sample, as_numbers, as_sample

MAX_EXACT_SEEDS = 64
# Removing a seed with this share of the squared deviations changes the sample's shape.
INFLUENTIAL_SHARE = 0.05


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

    Up to 64 seeds, each interval is computed afresh. With more, that is done only for seeds that
    hold at least 5% of the squared deviations. For the rest, each bound ``b`` of the whole sample
    moves with the mean ``m`` and standard error ``s``: ``b[i] = m[i] + (b - m) s[i] / s``. Means
    and t intervals are exact at any size.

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
    interval = partial(
        mean_interval, level=level, method=method, resamples=resamples, seed=seed, scale=scale
    )
    values = as_numbers(differences, "differences")
    sample, order = as_sample(values, scale), np.argsort(values)
    if sample.n <= MAX_EXACT_SEEDS:
        results, afresh = np.empty((3, sample.n)), np.full(sample.n, True)
    elif sample.constant:
        reduced = interval(values[1:])
        results = np.repeat([[reduced.mean], [reduced.lower], [reduced.upper]], sample.n, axis=1)
        return LeaveOneOut(*results, exact=True)
    else:
        results, shares = _shifted(sample, interval(values))
        afresh = shares >= INFLUENTIAL_SHARE
    values = values[order]
    for value in np.unique(values[afresh]):
        equal = values == value
        reduced = interval(np.delete(values, equal.argmax()))
        results[:, equal] = [[reduced.mean], [reduced.lower], [reduced.upper]]
    mean, lower, upper = results[:, np.argsort(order)]
    return LeaveOneOut(mean, lower, upper, exact=method == "t" or bool(afresh.all()))


def _shifted(sample: Sample, whole: Interval) -> tuple[Floats, Floats]:
    """Give shifted means and bounds in sorted order, and each seed's share of the variance."""
    n = sample.n
    deviations = sample.unit_values - sample.unit_values.mean()
    shares = deviations**2 / np.sum(deviations**2)
    means = sample.mean - sample.span * deviations / (n - 1)
    # Influential seeds are computed afresh; capping their share keeps the root real.
    remaining = 1 - np.minimum(shares, INFLUENTIAL_SHARE) * n / (n - 1)
    stretch = np.sqrt(remaining) * math.sqrt(n / (n - 2))
    if whole.method != "percentile":
        tail = tail_probability(whole.level)
        stretch *= t_quantile(tail, n - 1) / t_quantile(tail, n)
    results = means + np.outer([0, whole.lower - whole.mean, whole.upper - whole.mean], stretch)
    results[np.abs(results) <= sample.tolerance] = 0
    return results, shares
