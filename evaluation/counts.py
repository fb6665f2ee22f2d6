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
    """Each score's bin."""
    return np.asarray(np.searchsorted(EDGES[1:-1], log_odds, side="right"))


def crosstab(shape: tuple[int, ...], *codes: Array, weights: Array | None = None) -> Array:
    """The number of rows, or the sum of their weights, for each combination of codes."""
    flat = (
        np.ravel_multi_index(tuple(np.asarray(code, dtype=np.intp) for code in codes), shape)
        if prod(shape)
        else codes[0]
    )
    return np.bincount(flat, weights, prod(shape)).reshape(shape).astype(int if weights is None else float, copy=False)
