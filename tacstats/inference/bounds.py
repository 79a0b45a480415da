"""The t, percentile and envelope bounds of a sample that is not constant."""

import math
from typing import NamedTuple

import numpy as np

from tacstats.inference.resampling import resample_counts, weighted_sums
from tacstats.inference.sample import Floats, Sample

# A sum of squared deviations below this share of the raw sum of squares is rounding error.
CANCELLATION = 1e-13


class Bound(NamedTuple):
    """One end of an interval, and how far computing it may have moved it."""

    value: float
    error: float = 0.0


def t_quantile(tail: float, n: int) -> float:
    """Give the standard errors from a mean of `n` values to its t bound."""
    from scipy.special import stdtrit

    return -float(stdtrit(n - 1, tail))


def t_bounds(sample: Sample, tail: float) -> tuple[Bound, Bound]:
    margin = t_quantile(tail, sample.n) * sample.standard_error
    return Bound(sample.mean - margin), Bound(sample.mean + margin)


def percentile_bounds(
    sample: Sample, tail: float, resamples: int, seed: int
) -> tuple[Bound, Bound]:
    (sums,) = weighted_sums(sample.unit_values[None], resample_counts, draws=resamples, seed=seed)
    sums.sort()
    ranks, per_error = _tail_ranks(tail, resamples)
    lower, upper = sample.middle + sample.span * sums[[ranks, -1 - ranks]] / sample.n
    return _bound(lower, per_error), _bound(upper, per_error)


def envelope_bounds(sample: Sample, tail: float, resamples: int, seed: int) -> tuple[Bound, Bound]:
    pivots = _studentized_means(sample, resamples, seed)
    pivots.sort()
    ranks, per_error = _tail_ranks(tail, resamples)
    least = t_quantile(tail, sample.n)
    lower = sample.mean - sample.standard_error * np.maximum(pivots[-1 - ranks], least)
    upper = sample.mean + sample.standard_error * np.maximum(-pivots[ranks], least)
    return _bound(lower, per_error), _bound(upper, per_error)


def _studentized_means(sample: Sample, resamples: int, seed: int) -> Floats:
    """Give each resample's mean less the sample's, in the resample's own standard errors."""
    # Measured from the median, resamples of the commonest value have exactly no variance.
    values, n, tolerance = sample.unit_values, sample.n, sample.tolerance / sample.span
    terms = np.stack([values, values**2]) / n
    means, squares = weighted_sums(terms, resample_counts, draws=resamples, seed=seed)
    variances = squares - means**2
    variances[variances <= CANCELLATION * squares + tolerance**2 / n] = 0
    shifts = means - values.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        pivots: Floats = shifts / np.sqrt(variances / (n - 1))
    pivots[np.abs(shifts) <= tolerance] = 0
    return pivots


def _tail_ranks(tail: float, resamples: int) -> tuple[np.ndarray, float]:
    """Give the ranks of a tail's quantile and two neighbours, and the standard errors between them.

    The count of resamples beyond the true quantile is binomial, which makes the distance between
    the neighbours a measure of the quantile's Monte Carlo error.
    """
    rank = math.floor(round(tail * (resamples + 1), 6)) - 1
    deviation = math.sqrt(resamples * tail * (1 - tail))
    reach = round(2 * deviation)
    return np.array([rank - reach, rank, rank + reach]), 2 * reach / deviation


def _bound(neighbours: Floats, per_error: float) -> Bound:
    outer, value, inner = neighbours.tolist()
    return Bound(value, 0.0 if outer == inner else abs(outer - inner) / per_error)
