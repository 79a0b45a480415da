"""Tables as plain arrays, the form in which batches travel and are kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]  # Labels are held as the plan's codes.
Tables = dict[str, Columns]


def by_seed(blocks: Sequence[Columns]) -> Columns:
    """Flatten one block per group into rows ordered by seed, then group.

    The columns of a block broadcast against each other.

    >>> by_seed([{"seed": np.array([1, 2]), "group": np.array(g)} for g in (0, 1)])
    {'seed': array([1, 1, 2, 2]), 'group': array([0, 1, 0, 1])}
    """
    shapes = [np.broadcast_shapes(*(array.shape for array in block.values())) for block in blocks]
    edges = np.cumsum([0, *(np.prod(shape, dtype=int) for shape in shapes)])

    def joined(name: str) -> NDArray[Any]:
        column = np.empty(edges[-1], blocks[0][name].dtype)
        for block, shape, start, stop in zip(blocks, shapes, edges, edges[1:], strict=False):
            column[start:stop].reshape(shape)[...] = block[name]
        return column

    order = np.argsort(joined("seed"), kind="stable")
    return {name: joined(name).take(order) for name in blocks[0]}
