"""The ideal percentile bootstrap: the distribution of a resample's mean, by FFT convolution.

The values are put on a grid. If they already lie on one, the result is exact. Otherwise each true
quantile is bracketed, allowing for the rounding; the outer end is the bound and the bracket's
length its error.
"""

import math

import numpy as np

from tacstats.inference.bounds import Bound
from tacstats.inference.sample import Floats, Sample

# The greatest grid error, as a share of the interval's width.
ACCURACY = 1e-3
MAX_LATTICE_POINTS = 2**22
MAX_GRID_POINTS = 2**23
# Probabilities closer than this cannot be told apart after the transforms.
NOISE = 1e-12


def ideal_bounds(sample: Sample, tail: float) -> tuple[Bound, Bound]:
    values = (sample.values - sample.values[0]) / sample.span
    steps = _lattice_steps(values, sample.tolerance / sample.span)
    brackets = _exact(values, steps, tail) if steps else _refined(values, tail)
    (lower, lower_inner), (upper, upper_inner) = (
        sample.values[0] + sample.span * brackets.clip(0, 1)
    ).tolist()
    return Bound(lower, lower_inner - lower), Bound(upper, upper - upper_inner)


def _lattice_steps(values: Floats, tolerance: float) -> int | None:
    """Find the fewest equal steps from 0 to 1 that land on every value, if they are few enough."""
    first, last = _likely_sums(values, NOISE)
    steps = 1
    while steps * (last - first) <= MAX_LATTICE_POINTS:
        misses = np.abs(values * steps - np.rint(values * steps))
        if misses.max() <= tolerance * steps:
            return steps
        steps *= _denominator(float(misses.max()), tolerance * steps)
    return None


def _denominator(ratio: float, tolerance: float) -> int:
    """Give the denominator of the first continued-fraction convergent within the tolerance."""
    previous, current, rest = 0, 1, ratio
    while abs(ratio * current - round(ratio * current)) > tolerance * current:
        whole, rest = divmod(1 / rest, 1)
        previous, current = current, int(whole) * current + previous
    return current


def _exact(values: Floats, steps: int, tail: float) -> Floats:
    first, cumulative = _sum_distribution(np.rint(values * steps), NOISE)
    sums = _quantiles(first, cumulative, tail, NOISE)[:, [0, 0]]
    return sums / (steps * len(values))


def _refined(values: Floats, tail: float) -> Floats:
    """Bracket both quantiles, on finer grids until the brackets are short enough."""
    from scipy.special import ndtri

    n = len(values)
    width = -2 * ndtri(tail) * values.std() / math.sqrt(n)
    # A bracket is at most one step long, and about 4 / sqrt(n) steps when rounding errors cancel.
    steps = 1.1 * min(1, 4 / math.sqrt(n)) / (ACCURACY * width)
    risk = tail * 5e-4
    while True:
        first, last = _likely_sums(values, risk / 4)
        most = MAX_GRID_POINTS / (last - first)
        brackets = _bracketed(values, min(steps, most), tail, risk)
        error = np.abs(brackets[:, 0] - brackets[:, 1]).max()
        allowed = ACCURACY * (brackets[1, 1] - brackets[0, 1])
        if error <= allowed or steps >= most:
            return brackets
        steps *= 1.25 * error / max(allowed, error / 4)
        risk = max(risk / 10, NOISE)


def _bracketed(values: Floats, steps: float, tail: float, risk: float) -> Floats:
    """Give the (outer, inner) limits of the lower and the upper quantile, from one grid."""
    points = np.rint(values * steps)
    rounding = values * steps - points
    wrapped = risk / 4
    first, cumulative = _sum_distribution(points, wrapped)
    # A resample's summed rounding is surely within n times the extremes, and within narrower
    # limits but for `risk`, which is then allowed for in the tail probability. Both brackets hold.
    sure = len(values) * np.array([rounding.min(), rounding.max()])
    likely = np.array(_likely_sums(rounding, risk))
    lower, upper = np.stack(
        [
            _quantiles(first, cumulative, tail, slack) + np.stack([limits, limits[::-1]])
            for limits, slack in [(sure, wrapped + NOISE), (likely, risk + wrapped + NOISE)]
        ],
        axis=1,
    )
    sums = [[lower[:, 0].max(), lower[:, 1].min()], [upper[:, 0].min(), upper[:, 1].max()]]
    return np.array(sums) / (steps * len(values))


def _likely_sums(values: Floats, risk: float) -> tuple[float, float]:
    """Give limits that a resample's sum passes with at most `risk` each (Bernstein's bound)."""
    n, mean, log_odds = len(values), float(values.mean()), -math.log(risk)
    spread = 2 * log_odds * n * float(values.var())

    def reach(extreme: float) -> float:
        skew = extreme * log_odds / 3
        return min(n * extreme, skew + math.sqrt(skew**2 + spread))

    return n * mean - reach(mean - values.min()), n * mean + reach(values.max() - mean)


def _sum_distribution(points: Floats, wrapped: float) -> tuple[int, Floats]:
    """Give the first likely sum of whole-number points, and the cumulative chances from there.

    The convolution is circular: sums beyond either end, of chance `wrapped` at most, wrap around.
    """
    from scipy.fft import irfft, next_fast_len, rfft

    n = len(points)
    low, high = _likely_sums(points, wrapped)
    first = math.floor(low)
    size = next_fast_len(math.ceil(high) - first + 1, real=True)
    chances = np.bincount(points.astype(np.intp) % size, np.full(n, 1.0), minlength=size)
    spectrum = rfft(chances, overwrite_x=True)
    # Most frequencies vanish when raised to the nth power, and are slow to raise.
    kept = np.flatnonzero(np.abs(spectrum) > n * 1e-20 ** (1 / n))
    powers = (spectrum[kept] / n) ** n
    spectrum[:] = 0
    spectrum[kept] = powers
    chances = np.roll(irfft(spectrum, size, overwrite_x=True), -first)
    return first, np.cumsum(chances, out=chances)


def _quantiles(first: int, cumulative: Floats, tail: float, slack: float) -> Floats:
    """Give the (outer, inner) lower and upper quantiles, for tails `slack` smaller and larger."""
    tails = np.array([max(tail - slack, tail / 2), tail + slack])
    return (first + np.searchsorted(cumulative, [tails, 1 - tails])).astype(np.float64)
