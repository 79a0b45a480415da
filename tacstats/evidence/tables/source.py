"""What every kind of file or frame offers to a table."""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc


class Source(Protocol):
    """One file or frame, with its cells as they are stored."""

    name: str
    columns: list[str]  # Trimmed, by position; an unnamed column is "".
    decimal_mark: str | None  # What the file as a whole suggests, if anything.

    def batches(self, positions: Sequence[int], rows: int) -> Iterator[pa.RecordBatch]:
        """Yield the columns at these distinct positions, at most `rows` rows at a time."""

    def place(self, row: int) -> str:
        """Say where the row with this 0-based index is."""


class CellError(Exception):
    """A cell that cannot be read, by its index in a column whose place the caller knows."""

    def __init__(self, index: int, problem: str) -> None:
        self.index = index
        self.problem = problem

    @classmethod
    def refuse(cls, faulty: pa.BooleanArray, problem: str) -> None:
        """Raise for the first faulty cell, if there is one."""
        if faulty.true_count:
            raise cls(pc.index(faulty, True).as_py(), problem)


def fold(name: str) -> str:
    """Drop the differences between column names that people do not mean.

    >>> fold(" Hit-Points ")
    'hit_points'
    """
    return re.sub(r"[\s-]", "_", name.strip().casefold())
