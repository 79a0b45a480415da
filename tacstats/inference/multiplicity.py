"""Holm-adjusted paired t-tests, as a cross-check on a family's intervals."""

import gc
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tacstats.errors import InputError
from tacstats.inference.methods import check_count
from tacstats.inference.sample import Floats, Sample, as_sample


class HolmTests(NamedTuple):
    """Each comparison's two-sided p-value, before and after adjustment."""

    p_values: Floats
    adjusted: Floats


def holm_adjusted(
    samples: Sequence[ArrayLike],
    *,
    family_size: int | None = None,
    scales: Sequence[float | None] | None = None,
) -> HolmTests:
    """Test each sample's mean against zero, holding the chance of any false rejection.

    With the ``m`` p-values of a family in rising order, the ``i``-th adjusted value is
    ``max((m - j + 1) p[j] for j <= i)``, capped at 1.

    Parameters
    ----------
    samples
        Per-seed differences, one array for each comparison.
    family_size
        The number of comparisons declared; by default the number given. Those that are absent or
        cannot be tested count as ``p = 1``, so the family never shrinks.
    scales
        For each sample, the largest absolute outcome behind it, as in `mean_interval`.

    Returns
    -------
    HolmTests
        NaN for fewer than two seeds or constant differences, which have no t statistic.

    Examples
    --------
    >>> p_values, adjusted = holm_adjusted([[1, 2, 3, 4], [5]], family_size=3)
    >>> p_values.round(4), adjusted.round(4)
    (array([0.0305,    nan]), array([0.0914,    nan]))
    """
    from statsmodels.stats.multitest import multipletests

    family_size = len(samples) if family_size is None else family_size
    check_count("family_size", family_size, least=len(samples))
    scales = [None] * len(samples) if scales is None else scales
    if len(scales) != len(samples):
        raise InputError(
            f"There are {len(samples)} samples but {len(scales)} scales: give one each."
        )
    p_values = np.array([_p_value(as_sample(*pair)) for pair in zip(samples, scales, strict=True)])
    if np.isnan(p_values).all():
        return HolmTests(p_values, p_values.copy())
    family = np.ones(family_size)
    family[: len(samples)] = np.nan_to_num(p_values, nan=1)
    with _nothing_to_collect():
        adjusted = multipletests(family, method="holm")[1][: len(samples)]
    return HolmTests(p_values, np.where(np.isnan(p_values), np.nan, adjusted))


@contextmanager
def _nothing_to_collect() -> Iterator[None]:
    """statsmodels' Holm collects all garbage, which can cost more than all the rest."""
    frozen_by_caller = gc.get_freeze_count() > 0
    if not frozen_by_caller:
        gc.freeze()
    try:
        yield
    finally:
        if not frozen_by_caller:
            gc.unfreeze()


def _p_value(sample: Sample) -> float:
    from scipy.special import stdtr

    if sample.n < 2 or sample.constant:
        return math.nan
    return 2 * float(stdtr(sample.n - 1, -abs(sample.mean) / sample.standard_error))
