"""Per-seed differences, checked and put in the one form that every method works from."""

import math
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tacstats.errors import InputError, listing
from tacstats.tolerance import RELATIVE_TOLERANCE

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    """Sorted differences, and the distance within which two of them are equal."""

    values: Floats
    tolerance: float

    @property
    def n(self) -> int:
        return len(self.values)

    @property
    def span(self) -> float:
        return float(self.values[-1] - self.values[0])

    @property
    def constant(self) -> bool:
        return self.n > 1 and self.span <= self.tolerance

    @property
    def middle(self) -> float:
        """The median, taken as one of the values."""
        return float(self.values[self.n // 2])

    @cached_property
    def unit_values(self) -> Floats:
        """The values less their median, over their span: safe to square in any unit."""
        return (self.values - self.middle) / self.span

    @cached_property
    def mean(self) -> float:
        if self.n == 0:
            return math.nan
        return self.middle if self.constant else self.snap(math.fsum(self.values) / self.n)

    @cached_property
    def standard_error(self) -> float:
        if self.n < 2:
            return math.nan
        if self.constant:
            return 0.0
        return self.span * float(self.unit_values.std(ddof=1)) / math.sqrt(self.n)

    def snap(self, value: float) -> float:
        """Give zero for a value that differs from it only by rounding."""
        return 0.0 if abs(value) <= self.tolerance else float(value)


def as_sample(
    differences: ArrayLike, scale: float | None = None, *, name: str = "differences"
) -> Sample:
    """Check and sort differences. `scale` is the largest absolute outcome behind them."""
    values = np.sort(as_numbers(differences, name))
    if scale is not None and not 0 <= scale < math.inf:
        raise InputError(f"scale must be the largest absolute outcome, a number; it is {scale!r}.")
    tolerance = RELATIVE_TOLERANCE * max(float(np.abs(values).max(initial=0)), scale or 0)
    values[np.abs(values) <= tolerance] = 0
    return Sample(values, tolerance)


def series_labels(values: Any) -> Any:
    """Give the index of a pandas Series, and None for anything else."""
    # Nobody holds a Series without having imported pandas.
    pandas = sys.modules.get("pandas")
    return values.index if pandas and isinstance(values, pandas.Series) else None


def as_numbers(values: Any, name: str, *, each: str = "seed") -> Floats:
    """Give one finite number per seed, or name the seeds at fault, by label or else position."""
    mend, labels = f"Give one number per {each}.", series_labels(values)
    if labels is not None and values.hasnans:
        values = values.astype(object).where(values.notna(), np.nan)
    try:
        array = np.asarray(values)
        # NumPy would read "1" as 1 and a date as a count of days.
        numeric = array.dtype.kind in "biuf" or (
            array.dtype.kind == "O" and not any(isinstance(item, str) for item in array.flat)
        )
        numbers = array.astype(np.float64) if numeric else None
    except (TypeError, ValueError, OverflowError):
        numbers = None
    if numbers is None:
        raise InputError(f"{name} holds something other than numbers. {mend}")
    if numbers.ndim != 1:
        raise InputError(f"{name} has shape {numbers.shape}, not one dimension. {mend}")
    unusable = ~np.isfinite(numbers)
    if isinstance(values, np.ma.MaskedArray):
        unusable |= np.ma.getmaskarray(values)
    if unusable.any():
        places = np.flatnonzero(unusable) if labels is None else labels[unusable]
        raise InputError(
            f"{name} is missing, masked or not finite at "
            f"{'position' if labels is None else 'label'} {listing(places.tolist())}. "
            f"Supply those values, or leave those {each}s out altogether."
        )
    return numbers
