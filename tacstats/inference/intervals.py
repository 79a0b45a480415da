"""Confidence intervals for the mean of per-seed differences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from tacstats.inference.bounds import Bound, envelope_bounds, percentile_bounds, t_bounds
from tacstats.inference.ideal import ideal_bounds
from tacstats.inference.methods import (
    Method,
    check_count,
    check_resamples,
    percent,
    resamples_used,
    tail_probability,
)
from tacstats.inference.sample import Sample, as_sample


@dataclass(frozen=True, repr=False)
class Interval:
    """A mean difference and its two-sided confidence interval.

    Attributes
    ----------
    mean, lower, upper
        An unbounded side is infinite. One seed gives NaN bounds; none gives a NaN mean too.
    n
        The number of seeds.
    level, method
        As asked for.
    resamples
        How many were drawn, or None when nothing was.
    constant
        Whether there are two or more differences and all are equal.
    reason
        Why the interval is a point, unbounded or unavailable; otherwise None.
    lower_error, upper_error
        Each bound's Monte Carlo standard error: infinite when other draws could decide otherwise
        whether that side is bounded. For the ideal percentile bootstrap, the most by which the
        bound lies outside the exact one. Zero for exact results.
    """

    mean: float
    lower: float
    upper: float
    n: int
    level: float
    method: Method
    resamples: int | None = None
    constant: bool = False
    reason: str | None = None
    lower_error: float = 0.0
    upper_error: float = 0.0

    def __repr__(self) -> str:
        summary = (
            f"Interval(mean={self.mean:.6g}, {percent(self.level)} {self.method} "
            f"[{self.lower:.6g}, {self.upper:.6g}], n={self.n})"
        )
        return f"{summary}\n{self.reason}" if self.reason else summary


def mean_interval(
    differences: ArrayLike,
    *,
    level: float = 0.95,
    method: Method = "envelope",
    resamples: int | None = None,
    seed: int = 0,
    scale: float | None = None,
) -> Interval:
    """Estimate the mean of independent differences, with a two-sided interval.

    With mean ``m``, standard error ``s``, ``a = (1 - level) / 2`` and stars for a resample's:

    - ``t``: ``m -+ s t[n - 1, 1 - a]``.
    - ``percentile``: the ``a`` and ``1 - a`` quantiles of ``m*``.
    - ``envelope``: on each side, the outer of the t bound and ``m - s q``, where ``q`` is the
      ``1 - a`` or ``a`` quantile of ``(m* - m) / s*``.

    Parameters
    ----------
    differences
        One number per seed, in any order.
    level
        The nominal chance that the interval covers the true mean.
    method
        ``"envelope"``, ``"percentile"`` or ``"t"``.
    resamples
        By default the envelope draws 20,000, or more if the level needs them, and the percentile
        method draws none: it computes the ideal bootstrap distribution.
    seed
        Seeds the resampling.
    scale
        The largest absolute outcome behind the differences; by default the largest difference.
        Values closer than ``1e-12`` times this are equal.

    Returns
    -------
    Interval

    Examples
    --------
    >>> mean_interval([-3, -1, 2, 6], method="percentile")
    Interval(mean=1, 95% percentile [-2, 4.25], n=4)
    >>> mean_interval([0] * 16).lower
    -inf
    """
    return sample_intervals([as_sample(differences, scale)], level, method, resamples, seed)[0]


def sample_intervals(
    samples: Sequence[Sample], level: float, method: Method, resamples: int | None, seed: int
) -> list[Interval]:
    """Give what `mean_interval` gives for each of several samples of one size."""
    check_resamples(method, level, resamples)
    check_count("seed", seed, least=0)
    level, resamples = float(level), resamples_used(method, level, resamples)
    varied = [sample for sample in samples if sample.n > 1 and not sample.constant]
    bounds = _bounds(varied, tail_probability(level), method, resamples, seed)

    def interval(sample: Sample) -> Interval:
        if sample.n < 2:
            reason = "One seed gives no interval." if sample.n else "There are no seeds to compare."
            return Interval(sample.mean, math.nan, math.nan, sample.n, level, method, reason=reason)
        if sample.constant:
            return _constant_interval(sample, level, method)
        lower, upper = next(bounds)
        return Interval(
            mean=sample.mean,
            lower=sample.snap(lower.value),
            upper=sample.snap(upper.value),
            n=sample.n,
            level=level,
            method=method,
            resamples=resamples,
            reason=_unbounded_reason(sample, level, lower, upper),
            lower_error=sample.snap(lower.error),
            upper_error=sample.snap(upper.error),
        )

    return [interval(sample) for sample in samples]


def _bounds(
    samples: Sequence[Sample], tail: float, method: Method, resamples: int | None, seed: int
) -> Iterator[tuple[Bound, Bound]]:
    if resamples is None:
        return ((t_bounds if method == "t" else ideal_bounds)(sample, tail) for sample in samples)
    if method == "percentile":
        return (percentile_bounds(sample, tail, resamples, seed) for sample in samples)
    return envelope_bounds(samples, tail, resamples, seed)


def _constant_interval(sample: Sample, level: float, method: Method) -> Interval:
    mean, n, tail = sample.mean, sample.n, tail_probability(level)
    fact = f"All {n:,} differences are {mean:.6g}"
    if method == "envelope" and (mean == 0 or 0.5**n > tail):
        cause = (
            "which cannot rule out a rare seed with a difference of any size"
            if mean == 0
            else f"but so few could agree by chance at the {percent(level)} level"
        )
        reason = f"{fact}, {cause}, so the interval is unbounded. {_t_beside(sample, level)}"
        return Interval(mean, -math.inf, math.inf, n, level, method, constant=True, reason=reason)
    reason = f"{fact}, so the interval is a point: it says nothing of rare seeds that differ."
    return Interval(mean, mean, mean, n, level, method, constant=True, reason=reason)


def _unbounded_reason(sample: Sample, level: float, lower: Bound, upper: Bound) -> str | None:
    sides = [
        side for side, bound in [("below", lower), ("above", upper)] if math.isinf(bound.value)
    ]
    if not sides:
        return None
    return (
        f"The interval is unbounded {' and '.join(sides)}: the {sample.n:,} differences are so few "
        f"or so often equal that too many resamples have no variance. {_t_beside(sample, level)}"
    )


def _t_beside(sample: Sample, level: float) -> str:
    lower, upper = t_bounds(sample, tail_probability(level))
    return f"The t interval is [{lower.value:.4g}, {upper.value:.4g}]."
