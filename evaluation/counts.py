"""Scores as counts per class in fixed bins, which is all that a site has to send."""

from math import prod

import numpy as np

from runs.arrays import Array

BINS = 4096
# Even in asinh(log-odds): 0.002 wide at even odds, and still apart where probabilities round to 0 or 1.
_LIMIT = np.arcsinh(60.0)
EDGES = np.sinh(np.linspace(-_LIMIT, _LIMIT, BINS + 1))
CENTRES = (EDGES[:-1] + EDGES[1:]) / 2


def to_bins(log_odds: Array) -> Array:
    return np.asarray(np.searchsorted(EDGES[1:-1], log_odds, side="right"))


def crosstab(shape: tuple[int, ...], *codes: Array) -> Array:
    flat = np.ravel_multi_index(tuple(np.asarray(code, dtype=np.intp) for code in codes), shape)
    return np.bincount(flat, minlength=prod(shape)).reshape(shape)


def placements(counts: Array) -> Array:
    """For a row of each class and bin, the share of the other class that it is rightly ordered against."""
    # Dividing last keeps a perfect ranking at exactly 1.
    below = (np.cumsum(counts, axis=-1) - counts / 2) / counts.sum(axis=-1, keepdims=True)
    return np.array([1 - below[1], below[0]])


def mean_and_variance(values: Array, counts: Array) -> tuple[float, float]:
    """DeLong's estimate: the mean placement, and its variance summed over the two classes."""
    totals = counts.sum(axis=1)
    mean = float(values[1] @ counts[1] / totals[1])
    spread = ((values - mean) ** 2 * counts).sum(axis=1) / np.maximum(totals - 1, 1)
    return mean, float((spread / totals).sum())


def auc_and_variance(counts: Array) -> tuple[float, float]:
    """From counts by class and bin. Zeros if a class is absent."""
    return mean_and_variance(placements(counts), counts) if counts.sum(axis=1).all() else (0.0, 0.0)
