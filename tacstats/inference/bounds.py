"""The t, percentile and envelope bounds of a sample that is not constant."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tacstats.inference.resampling import resample_counts, weighted_sums
from tacstats.inference.sample import Floats, Sample

# A sum of squared deviations below this share of the raw sum of squares is rounding error.
CANCELLATION = 1e-13
# Limits on the samples that share one pass over the resamples, which bound its memory.
MAX_PASS_VALUES = 2**12
MAX_PASS_RESAMPLES = 2**24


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
    batches = weighted_sums(sample.unit_values[None], resample_counts, draws=resamples, seed=seed)
    (sums,) = np.hstack([*batches])
    sums.sort()
    ranks, per_error = _tail_ranks(tail, resamples)
    lower, upper = sample.middle + sample.span * sums[[ranks, -1 - ranks]] / sample.n
    return _bound(lower, per_error), _bound(upper, per_error)


def envelope_bounds(
    samples: Sequence[Sample], tail: float, resamples: int, seed: int
) -> Iterator[tuple[Bound, Bound]]:
    """Give the bounds of samples of one size. Each gets what it would get alone, but sooner."""
    n = samples[0].n
    least, (ranks, per_error) = t_quantile(tail, n), _tail_ranks(tail, resamples)

    def reach(pivots: Floats) -> Floats:
        outermost_first = np.append(np.sort(pivots[pivots > least])[::-1], least)
        return outermost_first.take(ranks, mode="clip")

    together = max(1, min(MAX_PASS_VALUES // n, MAX_PASS_RESAMPLES // resamples))
    for start in range(0, len(samples), together):
        some = samples[start : start + together]
        for sample, pivots in zip(
            some, _outlying_pivots(some, least, resamples, seed), strict=True
        ):
            lower = sample.mean - sample.standard_error * reach(pivots)
            upper = sample.mean + sample.standard_error * reach(-pivots)
            yield _bound(lower, per_error), _bound(upper, per_error)


def _outlying_pivots(
    samples: Sequence[Sample], least: float, resamples: int, seed: int
) -> Iterator[Floats]:
    """Give, for each sample, its resamples' means less its own, in their own standard errors.

    Those within `least` of zero are left out: they cannot move a bound past the t bound.
    """
    # Measured from the median, resamples of the commonest value have exactly no variance.
    values, n = np.stack([sample.unit_values for sample in samples]), samples[0].n
    centres, terms = values.mean(axis=1), np.vstack([values, values**2]) / n
    found = []
    for sums in weighted_sums(terms, resample_counts, draws=resamples, seed=seed):
        means, squares = sums.reshape(2, len(samples), -1)
        outlying = (means - centres[:, None]) ** 2 * ((n - 1) / least**2) + means**2 >= squares
        cells = np.flatnonzero(outlying)
        found.append((cells // sums.shape[1], means.take(cells), squares.take(cells)))
    rows, all_means, all_squares = (np.concatenate(part) for part in zip(*found, strict=True))
    for row, sample in enumerate(samples):
        own, tolerance = np.flatnonzero(rows == row), sample.tolerance / sample.span
        means, squares = all_means[own], all_squares[own]
        shifts, variances = means - centres[row], squares - means**2
        variances[variances <= CANCELLATION * squares + tolerance**2 / n] = 0
        with np.errstate(divide="ignore", invalid="ignore"):
            pivots = shifts / np.sqrt(variances / (n - 1))
        yield pivots[np.abs(shifts) > tolerance]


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
