"""General tools that keep a count of one to four out of a table or curve, also by subtraction."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from runs.arrays import Array

K = TypeVar("K")

SMALLEST_COUNT = 5


def is_small(*counts: ArrayLike) -> bool:
    """Whether any of these counts, or arrays of them, rounds to between one and four. Zero may be shown."""
    return any(((own > 0) & (own < SMALLEST_COUNT)).any() for own in map(np.rint, counts))


def safe_parts(parts: Mapping[K, ArrayLike], total: ArrayLike) -> list[K]:
    """The rows of a table that can be shown beside its `total`. The rows need not make up all of it.

    A row with a small count is left out. While what remains of the total has a small count, so is
    the smallest row that adds to that count: this is complementary suppression.
    """
    shown = {name: np.ravel(counts) for name, counts in parts.items() if not is_small(counts)}
    while shown and is_small(rest := np.ravel(total) - sum(shown.values())):
        short = np.array([is_small(count) for count in rest])
        helpful = [name for name, counts in shown.items() if counts[short].any()]
        del shown[min(helpful or shown, key=lambda name: shown[name].sum())]
    return list(shown)


def safe_blocks(counts: Array, beside: ArrayLike) -> list[slice]:
    """Runs of neighbouring bins, given counts by class and bin, such that no run has a small count of a class.

    `beside` is the count of each class below a threshold whose results are also shown. No run ends close to it.
    """
    below, blocks, start = np.cumsum(counts, axis=1), [], 0
    for last in np.flatnonzero(counts.any(axis=0))[:-1]:
        inside, above = counts[:, start : last + 1].sum(axis=1), below[:, -1] - below[:, last]
        if not is_small(inside, above, np.abs(below[:, last] - beside)):
            blocks.append(slice(start, start := last + 1))
    return [*blocks, slice(start, counts.shape[1])]
